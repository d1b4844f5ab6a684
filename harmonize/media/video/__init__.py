"""Frame-by-frame video decoding and transcoding. Requires the `video` extra."""

from harmonize.media.video.coding import Coding
from harmonize.media.video.reading import Video, sample_frames
from harmonize.media.video.writing import transcode_video

__all__ = ["Coding", "Video", "sample_frames", "transcode_video"]
