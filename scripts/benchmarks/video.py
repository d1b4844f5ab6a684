"""`harmonize apply` on 1080p video, against re-encoding alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyvips

from scripts.benchmarks.harness import BenchmarkEnv, Row, format_ratio, time_command, time_script

WIDTH, HEIGHT, FRAME_RATE = 1920, 1080, 30
FRAMES_PER_SHOT = 75
REENCODE_SCRIPT = """
import sys, av
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as output:
    old = source.streams.video[0]
    options = dict(zip(sys.argv[4::2], sys.argv[5::2]))
    new = output.add_stream(sys.argv[3], old.guessed_rate, options)
    new.cctx.width, new.cctx.height = old.cctx.width, old.cctx.height
    new.cctx.pix_fmt = old.cctx.pix_fmt
    old.cctx.thread_type = new.cctx.thread_type = "AUTO"
    for frame in source.decode(old):
        frame.pict_type = 0
        output.mux(new.encode(frame))
    output.mux(new.encode())
"""


def benchmark_video(env: BenchmarkEnv) -> Iterator[Row]:
    """The baseline has the same encoder and settings. Start-up is the time for one frame."""
    startup = _time_clip(env, _write_clip(env, "yuv420p", env.large_images[:1], 1))
    photos = env.large_images[0], env.large_images[-1]
    for name, pixel_format in (("1080p", "yuv420p"), ("1080p 10-bit", "yuv420p10le")):
        cold_times = _time_clip(env, _write_clip(env, pixel_format, photos, FRAMES_PER_SHOT))
        for label, times in ("5 s, cold", cold_times), ("less start-up", cold_times - startup):
            yield f"{name}, {label}", format_ratio(times[0], times[1], "re-encoding")


def _time_clip(env: BenchmarkEnv, clip: Path) -> np.ndarray:
    from harmonize.media.video.encoders import H264

    options = [word for pair in H264.build_options(None, None, ()).items() for word in pair]
    duration = time_command(*env.build_command(clip), repeats=1)
    baseline = time_script(REENCODE_SCRIPT, clip, env.directory / "copy.mp4", H264.name, *options)
    return np.array([duration, baseline])


def _write_clip(
    env: BenchmarkEnv, pixel_format: str, photos: Sequence[Path], frame_count: int
) -> Path:
    """Write one shot per photo, with a pan and a zoom."""
    import av

    path = env.directory / f"{pixel_format}.mp4"
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "crf": "18"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = WIDTH, HEIGHT, pixel_format
        stream.cctx.thread_type = "AUTO"
        for source in photos:
            photo = pyvips.Image.thumbnail(source, 2400, height=1600, size="force").numpy()
            for step in range(frame_count):
                crop = photo[step : step + HEIGHT + 2 * step, 2 * step : WIDTH + 6 * step, :3]
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(crop))
                output.mux(stream.encode(frame.reformat(WIDTH, HEIGHT, pixel_format)))
        output.mux(stream.encode())
    return path
