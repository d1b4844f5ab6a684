"""Reads and writes a `LUT3D` as a `.cube` file or an image. In both, red varies fastest."""

from itertools import chain
from pathlib import Path

import numpy as np
import pyvips
import torch
from numpy.typing import NDArray

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.lut.lut3d import LUT3D
from harmonize.lut.torch_backend import make_identity_lut
from harmonize.media.raster import samples_to_float

Table = NDArray[np.floating]
"""(size, size, size, 3), indexed by blue, green and red, as files store it."""

VERSION = 1
EXPORT_SIZES = {".cube": 65, ".png": 64}
"""The largest sizes that editors widely accept. A level-8 Hald image has 64 points per axis."""
MAX_BYTES = 200 << 20
MAX_HALD_LEVEL = 16
MAX_LUT_SIZE = 129
"""OpenColorIO's limit. Larger images and 1D curves are resampled to this size."""
_ROUNDING_BIAS = 5e-6  # ffmpeg truncates, which would lower unchanged colors by one level
_MAX_ROUGHNESS = 0.1  # mean second difference along an axis: posterizing LUT 0.03, photo 0.3
_VIDEO_BLACK, _VIDEO_SPAN = 64 / 1023, 876 / 1023
_DESCRIPTION = f"harmonize look, format {VERSION}. Color space: sRGB (IEC 61966-2-1), in and out."


def get_export_size(path: Path) -> int:
    if path.suffix.lower() not in EXPORT_SIZES:
        raise HarmonizeError(f"{path}: unsupported LUT suffix; expected .cube or .png (Hald).")
    return EXPORT_SIZES[path.suffix.lower()]


def write_lut(lut: LUT3D, path: Path) -> None:
    size = lut.points
    rows = lut.entries.view(3, size, size, size).permute(3, 2, 1, 0).reshape(-1, 3).numpy()
    with media.write_atomically(path) as temp_path:
        if path.suffix.lower() == ".cube":
            header = f'TITLE "harmonize"\n# {_DESCRIPTION}\nLUT_3D_SIZE {size}'
            rows = (rows + _ROUNDING_BIAS * (rows > 0)).clip(0, 1)
            np.savetxt(temp_path, rows, "%.6f", header=header, comments="")
            return
        width = round(size**1.5)
        pixels = (rows.reshape(width, width, 3) * 65535).round().astype(np.uint16)
        image = pyvips.Image.new_from_array(pixels, interpretation="rgb16")
        image.set_type(pyvips.GValue.refstr_type, "png-comment-0-Description", _DESCRIPTION)
        temp_path.write_bytes(image.pngsave_buffer(bitdepth=16))


def read_lut(path: Path) -> LUT3D:
    if not path.is_file():
        raise HarmonizeError(f"{path}: there is no such look file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise HarmonizeError(f"{path}: exceeds the LUT size limit of 200 MB. Check the path.")
    if path.suffix.lower() != ".cube":
        lut = _table_to_lut(_read_image(path), path)
        if lut.points <= MAX_LUT_SIZE:
            return lut
        return LUT3D(lut.look_up(make_identity_lut(MAX_LUT_SIZE, lut.entries.device)))
    try:
        return _read_cube(path)
    except HarmonizeError:
        raise
    except OSError as error:
        raise HarmonizeError(f"{path}: cannot be read ({error.strerror}).") from None
    except ValueError as error:
        raise HarmonizeError(f"{path}: invalid .cube file: {error}. Export it again.") from None


def _table_to_lut(table: Table, path: Path) -> LUT3D:
    if not np.isfinite(table).all():
        raise HarmonizeError(f"{path}: the LUT has NaN or infinite values. Export it again.")
    entries = table.clip(0, 1).transpose(3, 2, 1, 0).astype(np.float32, "C")
    return LUT3D(torch.from_numpy(entries).view(1, 3, 1, -1))


def _read_cube(path: Path) -> LUT3D:
    """Read Adobe's or Resolve's dialect: 1D curves, a 3D table, or curves followed by a table.

    OpenColorIO has one parser per dialect, and rejects the mixed keywords that Resolve writes.
    """
    keywords, curves, rows = _parse_cube(path)
    domains = [_get_domain(keywords, f"LUT_{count}D_INPUT_RANGE") for count in (1, 3)]
    if len(curves) and "LUT_3D_INPUT_RANGE" not in keywords:
        domains[1] = _get_domain({}, "")  # DOMAIN_MIN and DOMAIN_MAX apply to the first stage
    size = round(len(rows) ** (1 / 3))
    lut = _table_to_lut(rows.reshape(size, size, size, 3), path) if size else None

    # Every stage before the table acts on each channel separately.
    ramp: np.ndarray = np.linspace(0, 1, MAX_LUT_SIZE)[:, None].repeat(3, axis=1)
    codes = _VIDEO_BLACK + _VIDEO_SPAN * ramp if "LUT_IN_VIDEO_RANGE" in keywords else ramp
    if len(curves):
        nodes = np.linspace(domains[0][0], domains[0][1], len(curves))
        codes = np.stack([np.interp(codes[:, c], nodes[:, c], curves[:, c]) for c in range(3)], 1)
    if lut:
        codes = (codes - domains[1][0]) / (domains[1][1] - domains[1][0])
    has_video_output = "LUT_OUT_VIDEO_RANGE" in keywords
    if lut and np.array_equal(codes, ramp) and not has_video_output:
        return lut
    blue, green, red = np.meshgrid(*codes.T[::-1].astype(np.float32), indexing="ij", copy=False)
    entries = _table_to_lut(np.stack([red, green, blue], axis=-1), path).entries
    entries = lut.look_up(entries) if lut else entries
    if has_video_output:
        entries = ((entries - _VIDEO_BLACK) / _VIDEO_SPAN).clamp(0, 1)
    return LUT3D(entries)


def _parse_cube(path: Path) -> tuple[dict[str, list[str]], Table, Table]:
    """Return the keywords' arguments, and the (N, 3) rows of the curves and of the table."""
    keywords: dict[str, list[str]] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            keyword, *arguments = line.partition("#")[0].upper().split() or [""]
            if keyword.startswith(tuple("0123456789+-.")):
                break
            keywords[keyword] = arguments
        else:
            raise ValueError("it has no rows of numbers")
        curve_size, size = _get_size(keywords, "LUT_1D_SIZE"), _get_size(keywords, "LUT_3D_SIZE")
        if size > MAX_LUT_SIZE:
            raise HarmonizeError(
                f"{path}: LUT_3D_SIZE {size} is over the limit of {MAX_LUT_SIZE}. "
                "Export it with 65 points."
            )
        if not (curve_size or size):
            raise ValueError("it has no LUT_3D_SIZE or LUT_1D_SIZE")
        try:
            rows = np.loadtxt(chain([line], file), np.float32, ndmin=2)
        except ValueError:
            rows = np.empty((0, 3), np.float32)
    if rows.shape != (row_count := curve_size + size**3, 3):
        raise ValueError(f"expected {row_count:,} rows of 3 numbers")
    return keywords, rows[:curve_size], rows[curve_size:]


def _get_size(keywords: dict[str, list[str]], keyword: str) -> int:
    """Return the number of points per axis of a stage; 0 if there is no such stage."""
    if keyword not in keywords:
        return 0
    size = " ".join(keywords[keyword])
    if not (size.isdecimal() and int(size) >= 2):
        raise ValueError(f"{keyword} is {size!r}; expected an integer of 2 or more")
    return int(size)


def _get_domain(keywords: dict[str, list[str]], range_keyword: str) -> Table:
    """Return the (2, 3) minimum and maximum input of a stage."""
    bounds = [keywords.get("DOMAIN_MIN", ["0"] * 3), keywords.get("DOMAIN_MAX", ["1"] * 3)]
    if range_keyword in keywords:
        bounds = [[bound] * 3 for bound in keywords[range_keyword]]
    domain = np.array(bounds, float)
    if domain.shape != (2, 3) or not (domain[0] < domain[1]).all():
        raise ValueError("expected an input range with a minimum below its maximum")
    return domain


def _read_image(path: Path) -> Table:
    """Read a Hald image, or a grid or strip of tiles with one blue level each.

    A 512 x 512 image can have either layout. The wrong one has discontinuities.
    """
    pixels = samples_to_float(media.read(path, MAX_HALD_LEVEL**6).frames[0].color)
    height, width = pixels.shape[:2]
    size, tables = round((height * width) ** (1 / 3)), []
    if size > 1 and size**3 == height * width and height % size == width % size == 0:
        tiles = pixels.reshape(height // size, size, width // size, size, 3).swapaxes(1, 2)
        tables.append(_orient_tiles(tiles.reshape(size, size, size, 3)))
        if height == width:
            tables.insert(0, pixels.reshape(size, size, size, 3))
    if tables:
        table = min(tables, key=lambda table: sum(_measure_differences(table, order=1)))
        is_small_hald = size < 16 and height == width  # too coarse for the roughness test
        if is_small_hald or (size > 2 and max(_measure_differences(table, 2)) < _MAX_ROUGHNESS):
            return table
    raise HarmonizeError(
        f"{path}: the image is not a Hald table or a tiled LUT. "
        "To use its colors, pass it as the palette."
    )


def _orient_tiles(table: Table) -> Table:
    """Flip tiles in which green increases upward, as in Unity's strips, unless red is inverted."""
    red_rises = table[:, :, -1, 0].mean() > table[:, :, 0, 0].mean()
    green_falls = table[:, -1, :, 1].mean() < table[:, 0, :, 1].mean()
    return table[:, ::-1] if red_rises and green_falls else table


def _measure_differences(table: Table, order: int) -> list[float]:
    """Return the mean absolute finite difference along each axis of the table."""
    return [float(np.abs(np.diff(table, order, axis)).mean()) for axis in range(3)]
