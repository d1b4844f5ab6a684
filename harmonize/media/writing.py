"""Encodes a `Picture` to an image file."""

from pathlib import Path

import pyvips

from harmonize.errors import HarmonizeError
from harmonize.media.atomic import write_atomically
from harmonize.media.fitting import fit_to_format
from harmonize.media.formats import FORMATS_BY_SUFFIX, SUFFIX_CHOICES
from harmonize.media.picture import Picture


def write(picture: Picture, path: Path, quality: int | None = None) -> list[str]:
    """Atomically write `picture` to `path`, in the format that the suffix selects.

    `quality` (1 to 100) applies to JPEG, WebP, AVIF and HEIC. By default, lossless input stays
    lossless if the format allows it, and other input gets a visually lossless quality.
    Returns a note for everything that was dropped or reduced.
    """
    format = FORMATS_BY_SUFFIX.get(path.suffix.lower())
    if format is None:
        raise HarmonizeError(f"{path}: unknown image suffix; expected {SUFFIX_CHOICES}.")
    if quality is not None and not 1 <= quality <= 100:
        raise HarmonizeError(f"{path}: quality={quality} is out of range; expected 1 to 100.")
    if any(max(frame.color.shape[:2]) > format.max_dimension for frame in picture.frames):
        raise HarmonizeError(
            f"{path}: {format.name} supports at most {format.max_dimension:,} pixels per side. "
            "Write it as PNG or TIFF."
        )

    contents = fit_to_format(picture, format)
    with write_atomically(path) as partial:
        try:
            notes = format.codec.encode(contents, partial, quality)
        except HarmonizeError as error:
            raise HarmonizeError(f"{path}: {error}") from error
        except (pyvips.Error, RuntimeError, ValueError) as error:
            raise HarmonizeError(
                f"{path}: {format.name} encoding failed. Check the free space or change the format."
            ) from error
    return list(dict.fromkeys(contents.notes + notes))
