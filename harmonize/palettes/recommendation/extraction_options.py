"""Options of palette extraction from files. torch is not imported, so table input starts fast."""

from dataclasses import dataclass
from pathlib import Path

from harmonize.errors import HarmonizeError
from harmonize.media import MAX_PIXELS, find_images
from harmonize.media.formats import SUFFIX_CHOICES
from harmonize.palettes.settings import DEFAULT_COLOR_COUNT, Region


@dataclass(frozen=True)
class ImageSource:
    file: Path
    name: str  # the path relative to the directory or table, which selects the mask

    @staticmethod
    def from_path(path: Path) -> list["ImageSource"]:
        """Every image under a directory, or the one image file."""
        if not path.is_dir():
            return [ImageSource(path, path.name)]
        if not (files := find_images(path)):
            raise HarmonizeError(f"{path}: no images found; expected {SUFFIX_CHOICES}.")
        return [ImageSource(file, file.relative_to(path).as_posix()) for file in files]


@dataclass(frozen=True)
class ExtractionOptions:
    region: Region = Region.WHOLE
    mask: Path | None = None
    """One mask for all images, or a directory with one per image. White pixels are included."""
    max_pixels: int = MAX_PIXELS
    device: str = "auto"
    color_count: int = DEFAULT_COLOR_COUNT

    def list_mask_paths(self) -> list[Path]:
        if self.mask is None:
            return []
        return [self.mask, *find_images(self.mask)] if self.mask.is_dir() else [self.mask]

    def compute_cache_key(self, file: Path) -> str:
        """A key that changes whenever the palette of `file` may change; "" disables caching."""
        try:
            stat = file.stat()
        except OSError:
            return ""
        return "" if self.mask else f"{stat.st_size} {stat.st_mtime_ns} {self.region}"
