"""Selects the video encoder and its options, preferring the input's codec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from av import Codec, VideoFormat
from av.codec.codec import find_best_pix_fmt_of_list
from av.video.stream import VideoStream

QUALITY = 80  # on a scale of 1 to 100


@dataclass(frozen=True)
class Encoder:
    name: str
    base_options: Mapping[str, str] = field(default_factory=dict)
    rate_factors: tuple[int, int, int] | None = None  # CRF at quality 1, `QUALITY` and 100
    lossless_options: Mapping[str, str] = field(default_factory=dict)  # added at quality 100
    profiles: Mapping[str, str] = field(default_factory=dict)  # decoder's name -> encoder's name
    parameters_option: str | None = None  # the option that passes parameters to the library

    def build_options(
        self, quality: int | None, profile: str | None, parameters: Sequence[str]
    ) -> dict[str, str]:
        """`parameters` are `key=value` strings for `parameters_option`."""
        options = {**self.base_options, **(self.lossless_options if quality == 100 else {})}
        if parameters and (name := self.parameters_option):
            options[name] = ":".join(filter(None, [options.get(name), *parameters]))
        if profile and profile in self.profiles:
            options["profile"] = self.profiles[profile]
        if self.rate_factors:
            factor = np.interp(quality or QUALITY, (1, QUALITY, 100), self.rate_factors)
            options["crf"] = str(round(factor))
        return options

    def select_pixel_format(self, format: VideoFormat) -> VideoFormat:
        """Return the supported pixel format that is closest to `format`."""
        supported = Codec(self.name, "w").video_formats or [format]
        if self.name in ("libx264", "libx265") and (format.width % 2 or format.height % 2):
            supported = [f for f in supported if f.chroma_width(2) == 2]  # 4:2:x needs even sizes
        if self.name == "libvpx-vp9":  # its other formats with alpha are experimental
            supported = [f for f in supported if len(f.components) == 3 or f.name == "yuva420p"]
        if format.name in (f.name for f in supported):
            return format
        best, _ = find_best_pix_fmt_of_list(supported, format, len(format.components) == 4)
        return best or supported[0]


H264 = Encoder(
    "libx264", {"preset": "medium"}, (40, 18, 0), {"qp": "0"}, parameters_option="x264-params"
)
_VP9 = Encoder(
    "libvpx-vp9", {"b": "0", "cpu-used": "3", "row-mt": "1"}, (63, 24, 0), {"lossless": "1"}
)
_HEVC = Encoder(
    "libx265",
    {"preset": "medium", "x265-params": "log-level=none"},
    (42, 20, 0),
    {"x265-params": "log-level=none:lossless=1"},
    parameters_option="x265-params",
)
_AV1 = Encoder("libsvtav1", {"preset": "8"}, (63, 24, 1), parameters_option="svtav1-params")
_ENCODERS = {
    "h264": H264,
    "hevc": _HEVC,
    "vp9": _VP9,
    "av1": _AV1,
    "prores": Encoder(
        "prores_ks",
        {"vendor": "apl0"},
        profiles={
            **{name: name.lower() for name in ("Proxy", "LT", "Standard", "HQ", "4444")},
            "XQ": "4444xq",
        },
    ),
    "dnxhd": Encoder(
        "dnxhd",
        {"profile": "dnxhr_hqx"},
        profiles={
            f"DNXHR {name}": f"dnxhr_{name.lower()}" for name in ("LB", "SQ", "HQ", "HQX", "444")
        },
    ),
    "ffv1": Encoder("ffv1", {"level": "3"}),
    **{name: Encoder(name) for name in ("huffyuv", "png", "qtrle", "utvideo")},
}
# Muxer -> codecs. FFmpeg's own list includes pairs that fail to mux or that no player opens.
_MUXER_CODECS = {
    "mp4": ("h264", "hevc", "vp9", "av1"),
    "mov": ("h264", "hevc", "prores", "dnxhd", "png", "qtrle"),
    "matroska": ("h264", "hevc", "vp9", "av1", "prores", "ffv1"),
    "webm": ("vp9", "av1"),
    "avi": ("h264", "ffv1", "huffyuv", "png", "utvideo"),
    "mpegts": ("h264", "hevc"),
}


def select_encoder(stream: VideoStream, muxer: str, is_hdr: bool) -> Encoder:
    encoder = _ENCODERS.get(codec := stream.cctx.codec.canonical_name)
    if encoder is H264 and stream.cctx.format and stream.cctx.format.is_rgb:
        encoder = replace(H264, name="libx264rgb")
    if encoder is _VP9 and is_hdr:  # PyAV's libvpx encodes only 8 bits
        codec, encoder = "av1", _AV1
    if encoder and codec in _MUXER_CODECS[muxer]:
        return encoder
    if is_hdr and muxer != "avi":
        return _AV1 if muxer == "webm" else _HEVC
    return _VP9 if muxer == "webm" else H264
