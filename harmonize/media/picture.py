"""The public representation of a decoded image file."""

from dataclasses import dataclass, field
from pathlib import Path

from harmonize.media.formats import FORMATS_BY_SUFFIX, Format
from harmonize.media.raster import FileContents, Pixels, Raster
from harmonize.media.spaces import SRGB, ColorSpace


@dataclass(eq=False)
class Frame:
    """One frame or page, upright. Modify `color` in place, then `write` its `Picture`."""

    color: Pixels  # (H, W, 3) uint8, uint16 or float32; C-contiguous, writable, not premultiplied
    alpha: Pixels | None  # (H, W), same dtype as `color`
    space: ColorSpace
    raster: Raster = field(repr=False)  # shares memory with `color` for RGB and gray files


@dataclass(eq=False)
class Picture:
    """All frames or pages of an image file, and the data needed to encode them again."""

    frames: list[Frame]
    animated: bool  # False for pages and stills
    contents: FileContents = field(repr=False)
    format: Format | None = field(default=None, repr=False)

    @property
    def gray(self) -> bool:
        """Whether every frame is stored as grayscale."""
        return all(frame.raster.model == "gray" for frame in self.frames)

    def matches_suffix(self, path: Path) -> bool:
        """Whether the suffix of `path` selects the source file's format."""
        return FORMATS_BY_SUFFIX.get(path.suffix.lower()) is self.format


def from_array(color: Pixels) -> Picture:
    """Wrap (H, W, 3) uint8, uint16 or float32 pixels as an sRGB still without metadata."""
    raster = Raster(color, bits=8 * color.itemsize)
    return Picture([Frame(color, None, SRGB, raster)], False, FileContents([raster]))
