"""Reading and writing image and video files while preserving everything except their colors."""

from harmonize.media.atomic import write_atomically
from harmonize.media.directories import find_images, scan_directories
from harmonize.media.jobs import Job, plan_jobs
from harmonize.media.kinds import is_document, is_video
from harmonize.media.outputs import check_outputs, derive_output
from harmonize.media.picture import Frame, Picture, from_array
from harmonize.media.reading import MAX_PIXELS, read
from harmonize.media.spaces import SRGB, ColorSpace, parse_color_space
from harmonize.media.writing import write

__all__ = [
    "MAX_PIXELS",
    "SRGB",
    "ColorSpace",
    "Frame",
    "Job",
    "Picture",
    "check_outputs",
    "derive_output",
    "find_images",
    "from_array",
    "is_document",
    "is_video",
    "parse_color_space",
    "plan_jobs",
    "read",
    "scan_directories",
    "write",
    "write_atomically",
]
