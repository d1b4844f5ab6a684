"""Invalid input and failed writes raise a one-line error and leave no partial file."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from harmonize.errors import HarmonizeError
from harmonize.media import from_array, read, write, write_atomically

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".gif", ".bmp"]


def expect_error(path, cause):
    return pytest.raises(HarmonizeError, match=rf"\A\S*{path.name}: [^\n]*{cause}[^\n]*\Z")


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.95])
@pytest.mark.parametrize("frame_count", [1, 3])
def test_truncated_file_is_rejected(tmp_path, make_noise, capfd, suffix, fraction, frame_count):
    path = tmp_path / f"a{suffix}"
    first, *rest = map(Image.fromarray, make_noise(frame_count, 64, 64, 3))
    multi_frame = rest and suffix not in (".jpg", ".bmp")
    first.save(path, **({"save_all": True, "append_images": rest} if multi_frame else {}))
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with expect_error(path, "ends early"):
        read(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"<html>", "not an image")]
)
def test_non_image_file_is_rejected(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with expect_error(tmp_path / "a.jpg", cause):
        read(tmp_path / "a.jpg")


def test_format_is_detected_from_the_content(tmp_path, gradient, round_trip):
    Image.fromarray(gradient).save(tmp_path / "a.jpg", "PNG")
    assert_array_equal(read(tmp_path / "a.jpg").frames[0].color, gradient)
    assert round_trip(tmp_path / "a.jpg")[1] == ["the input is named .jpg but holds PNG"]


@pytest.mark.parametrize(("dtype", "cause"), [(np.int16, "signed"), (np.float64, "64-bit")])
def test_unsupported_sample_type_is_rejected(tmp_path, dtype, cause):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 4), dtype))
    with expect_error(tmp_path / "a.tif", cause):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", [".mpo", ".png", ".tif", ".webp", ".avif", ".heic", ".gif"])
def test_pixel_limit_counts_all_frames(tmp_path, make_noise, suffix):
    path = tmp_path / f"a{suffix}"
    first, *rest = map(Image.fromarray, make_noise(3, 16, 16, 3))
    first.save(path, save_all=True, append_images=rest)
    assert len(read(path, max_pixels=768).frames) == 3
    with expect_error(path, "768 pixels, over the limit of 767"):
        read(path, max_pixels=767)


def test_pixel_limit_needs_only_the_header(tmp_path, gradient):
    path = tmp_path / "a.jpg"
    Image.fromarray(gradient).save(path)
    path.write_bytes(path.read_bytes().replace(b"\x08\x00\x30\x00\x40", b"\x08\xea\x60\xea\x60"))
    with expect_error(path, "3,600,000,000 pixels"):
        read(path)


def test_heic_without_pillow_heif_reports_the_extra(tmp_path, gradient, monkeypatch):
    Image.fromarray(gradient).save(tmp_path / "a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.delitem(sys.modules, "harmonize.media.codecs.heic", raising=False)
    with expect_error(tmp_path / "a.heic", r"pip install .\.\[heic\]"):
        read(tmp_path / "a.heic")
    with expect_error(tmp_path / "b.heic", r"pip install .\.\[heic\]"):
        write(from_array(gradient), tmp_path / "b.heic")


@pytest.mark.parametrize(
    ("name", "quality", "cause"),
    [
        ("a.xyz", None, "unknown image suffix"),
        ("a.jpg", 0, "out of range"),
        ("a.webp", None, "16,383 pixels per side"),
        ("file/a.png", None, "cannot be written"),
    ],
)
def test_invalid_write_is_rejected(tmp_path, name, quality, cause):
    (tmp_path / "file").touch()
    with expect_error(tmp_path / name, cause):
        write(from_array(np.zeros((1, 20_000, 3), np.uint8)), tmp_path / name, quality)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("fraction", [0.3, 0.999])
def test_full_disk_keeps_the_old_file(tmp_path, make_noise, suffix, fraction):
    import resource

    path, picture = tmp_path / f"a{suffix}", from_array(make_noise(96, 96, 3))
    write(picture, path)
    original, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(fraction * len(original)), limits[1]))
    try:
        with expect_error(path, "free space"):
            write(picture, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == original


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_partial_file_after_sigkill_is_hidden_and_reused(tmp_path):
    code = """
import os, pathlib, signal, sys
from harmonize.media import write_atomically
with write_atomically(pathlib.Path(sys.argv[1])) as partial:
    partial.write_bytes(b"half of something longer")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    path = tmp_path / "a.jpg"
    assert run_python(code, path).returncode == -signal.SIGKILL
    assert [file.name[0] for file in tmp_path.iterdir()] == ["."]
    with write_atomically(path) as partial:
        partial.write_bytes(b"whole")
    assert list(tmp_path.iterdir()) == [path]


def test_concurrent_reads_and_writes_are_isolated(tmp_path, make_noise):
    def check_round_trip(index, pixels):
        path = tmp_path / f"{index}{('.png', '.tif', '.webp')[index % 3]}"
        write(from_array(pixels), path)
        assert_array_equal(read(path).frames[0].color, pixels)
        path.write_bytes(path.read_bytes()[:2000])
        with expect_error(path, "ends early"):
            read(path)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_round_trip, range(60), make_noise(60, 40, 40, 3)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory of a process")
def test_rotated_jpeg_allocates_one_pixel_buffer_and_imports_no_pillow_or_torch(tmp_path, gradient):
    code = """
import pathlib, re, sys
from harmonize.media import read, write
for path in map(pathlib.Path, sys.argv[1:]):
    write(read(path), path)
    print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
assert not {"PIL", "torch"} & set(sys.modules)
"""
    exif, paths = Image.Exif(), [tmp_path / "small.png", tmp_path / "large.jpg"]
    exif[274] = 6
    Image.fromarray(gradient).save(paths[0])
    Image.fromarray(gradient).resize((6000, 5000), Image.Resampling.NEAREST).save(
        paths[1], exif=exif
    )
    result = run_python(code, *paths)
    assert result.stderr == ""
    small_peak_kb, large_peak_kb = map(int, result.stdout.split())
    assert (large_peak_kb - small_peak_kb) * 1024 < 1.5 * 6000 * 5000 * 3


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".avif", ".gif"])
def test_frame_count_is_limited(tmp_path, make_noise, monkeypatch, suffix):
    first, *rest = (Image.fromarray(make_noise(8, 8, 3)) for _ in range(3))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=rest)
    monkeypatch.setattr("harmonize.media.raster.MAX_FRAMES", 3)
    assert len(read(path).frames) == 3
    monkeypatch.setattr("harmonize.media.raster.MAX_FRAMES", 2)
    with expect_error(path, "limit of 2 frames"):
        read(path)


def test_gif_with_200_000_frames_is_rejected(tmp_path):
    frame = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
    (tmp_path / "a.gif").write_bytes(b"GIF89a\1\0\1\0\x80" + bytes(8) + frame * 200_000 + b";")
    with expect_error(tmp_path / "a.gif", "limit of 10,000 frames"):
        read(tmp_path / "a.gif")
