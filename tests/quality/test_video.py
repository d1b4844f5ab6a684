"""The video metrics of docs/quality.md. `pytest -s` prints them."""

import av
import numpy as np
import pytest

from harmonize import media
from harmonize.pipeline.files import FileProcessor
from harmonize.settings import Settings
from tests.clips import decode_frames, read_packets

CUTS = {"bikes_cut": [61], "flower": [], "flower_bunny_cut": [50]}
VARIANTS = {
    "original": (None, None, "yuv420p"),
    "10 bits": (None, None, "yuv420p10le"),
    "1080p": (1920, 1080, "yuv420p"),
}
SETTINGS = {"defaults": {}, "triadic": {"mode": "triadic", "anchor": 200, "strength": 1}}
EVALUATION_INTERVAL = 12


def transcode_clip(source, target, width, height, pixel_format):
    with av.open(source) as old, av.open(target, "w") as new:
        input_stream = old.streams.video[0]
        stream = new.add_stream(
            "libx264", input_stream.guessed_rate, {"preset": "veryfast", "crf": "16"}
        )
        context = stream.cctx
        context.width, context.height = (
            width or input_stream.cctx.width,
            height or input_stream.cctx.height,
        )
        context.pix_fmt, context.colorspace = pixel_format, 6  # all three clips are BT.601
        audio_streams = {audio: new.add_stream_from_template(audio) for audio in old.streams.audio}
        for packet in old.demux():
            if packet.stream is input_stream:
                for frame in packet.decode():
                    new.mux(stream.encode(frame))
            elif packet.size:
                packet.stream = audio_streams[packet.stream]
                new.mux(packet)
        new.mux(stream.encode())
    return target


def subsample_frame(rgb):
    step = len(rgb) // 135
    return np.float32(rgb[::step, ::step]) / 255


@pytest.mark.figures
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", CUTS)
def test_video_is_harmonized_without_flicker(
    shared, judge, harmonizer, tmp_path, name, variant, settings
):
    source = shared / f"data/images/video/{name}.mp4"
    if variant != "original":
        source = transcode_clip(source, tmp_path / source.name, *VARIANTS[variant])
    (job,) = media.plan_jobs([source], tmp_path / "out")
    result = FileProcessor(harmonizer.pipeline, Settings.from_options(**SETTINGS[settings]))(job)
    shots = {shot["frame"]: shot for shot in result.shots}

    removed, steps, previous = [], {}, None
    for index, frames in enumerate(
        zip(decode_frames(source), decode_frames(job.target), strict=True)
    ):
        before, after = (frame.to_ndarray(format="rgb24") for frame in frames)
        pair = np.stack([subsample_frame(before), subsample_frame(after)])
        if index in shots:
            harmony, shot_steps = (shots[index]["mode"], shots[index]["anchor"]), []
            steps[index] = shot_steps
        else:
            shot_steps.append(np.abs(pair - previous).mean((1, 2, 3)))
        previous = pair
        if index % EVALUATION_INTERVAL == EVALUATION_INTERVAL // 2:
            still = harmonizer(before, **SETTINGS[settings])
            candidates = [(pair[1], *harmony), (subsample_frame(still.image), *harmony)]
            candidates.append((subsample_frame(still.image), still.mode, still.anchor))
            removed.append(
                [judge.judge(pair[0], *candidate)["removed"] for candidate in candidates]
            )

    video, per_frame, per_frame_template = np.mean(removed, 0)
    flicker = max(
        np.sum(differences, 0)[1] / np.sum(differences, 0)[0] for differences in steps.values()
    )
    print(
        f"\n{name}, {variant}, {settings}: removed {video:.2f}, per frame {per_frame:.2f} "
        f"({per_frame_template:.2f} with per-frame templates), frame-to-frame {flicker:.3f}"
    )
    assert list(shots) == [0, *CUTS[name]]
    assert shots[0]["seconds"] == 0
    assert video >= 0.8 * per_frame
    assert flicker <= 1.1
    assert read_packets(job.target, "audio") == read_packets(source, "audio")
