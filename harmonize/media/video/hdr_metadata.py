"""HDR metadata: static metadata is carried to the output, and dynamic metadata is reported."""

import struct
from collections.abc import Mapping

from av import VideoFrame
from av.bitstream import BitStreamFilterContext
from av.sidedata.sidedata import Type
from av.video.stream import VideoStream

from harmonize.errors import HarmonizeError

HDRMetadata = Mapping[str, bytes]
"""FFmpeg's side data structures, by the name that a note gives them."""

_MASTERING_DISPLAY, _LIGHT_LEVEL = "mastering display", "content light level"
_DOLBY_VISION = "Dolby Vision"
_NAMES_BY_FRAME_TYPE = {
    Type.MASTERING_DISPLAY_METADATA: _MASTERING_DISPLAY,
    Type.CONTENT_LIGHT_LEVEL: _LIGHT_LEVEL,
    Type.AMBIENT_VIEWING_ENVIRONMENT: "ambient viewing environment",
    Type.DOVI_RPU_BUFFER: _DOLBY_VISION,
    Type.DOVI_METADATA: _DOLBY_VISION,
    Type.DYNAMIC_HDR_PLUS: "HDR10+",
    Type.DYNAMIC_HDR_VIVID: "HDR Vivid",
}
_STATIC_TYPES = ("mastering_display_metadata", "content_light_level", "ambient_viewing_environment")
_OTHER_TYPES = (
    "dovi_conf+hevc_conf+hdr10_plus+hdr_smpte_2094_app5+cpb_properties+spherical+stereo3d"
    "+frame_cropping+icc_profile+lcevc+3d_reference_displays+encryption_init_info"
)
"""The side data that is not copied, in the syntax of FFmpeg's `side_data` filter."""
_PROFILE_OFFSET, _COMPATIBILITY_OFFSET = 2, 7  # in AVDOVIDecoderConfigurationRecord
_PARAMETER_NAMES = {  # encoder -> its parameters for the mastering display and the light level
    "libx264": ("mastering-display", "cll"),
    "libx265": ("master-display", "max-cll"),
    "libsvtav1": ("mastering-display", "content-light"),
}


def read_hdr_metadata(stream: VideoStream, frame: VideoFrame) -> HDRMetadata:
    """Read the first `frame`, to which the decoder has added the container's static metadata."""
    side_data = frame.side_data
    metadata = {
        name: bytes(side_data[key])
        for key, name in _NAMES_BY_FRAME_TYPE.items()
        if key in side_data
    }
    if record := stream.cctx.coded_side_data.get("dovi_conf"):
        if not record[_COMPATIBILITY_OFFSET]:
            raise HarmonizeError(
                f"Dolby Vision profile {record[_PROFILE_OFFSET]} has no HDR10, HLG or SDR base "
                "layer. Export the video as HDR10 or HLG."
            )
        metadata[_DOLBY_VISION] = record
    return metadata


def build_hdr_parameters(metadata: HDRMetadata, encoder_name: str) -> list[str]:
    """Return the `key=value` parameters with which the encoder writes static metadata."""
    if encoder_name not in _PARAMETER_NAMES:
        return []
    (display_key, level_key), parameters = _PARAMETER_NAMES[encoder_name], []
    if display := _format_mastering_display(metadata, integers=encoder_name != "libsvtav1"):
        parameters.append(f"{display_key}={display}")
    if _LIGHT_LEVEL in metadata:
        max_cll, max_fall = struct.unpack_from("2I", metadata[_LIGHT_LEVEL])
        parameters.append(f"{level_key}={max_cll},{max_fall}")
    return parameters


def copy_container_metadata(source: VideoStream, target: VideoStream) -> None:
    """Copy the static metadata in the container of `source`, if `target` has the same codec.

    PyAV cannot set side data, but a bitstream filter copies it with all other codec parameters.
    So call this before configuring `target`.
    """
    context = target.cctx
    has_metadata = any(key in source.cctx.coded_side_data for key in _STATIC_TYPES)
    if not has_metadata or context.codec.id != source.cctx.codec.id:
        return
    frame_rate, level = context.framerate, context.level
    BitStreamFilterContext(f"side_data=remove={_OTHER_TYPES}", source, target)
    # Reset the parameters that describe the input's bitstream; the encoder chooses its own.
    context.codec_tag, context.extradata, context.profile = bytes(4), None, None
    context.framerate, context.level = frame_rate, level
    context.bit_rate = context.bits_per_raw_sample = 0


def _format_mastering_display(metadata: HDRMetadata, integers: bool) -> str | None:
    """Format an AVMasteringDisplayMetadata; with `integers`, in the units of H.265's SEI."""
    if _MASTERING_DISPLAY not in metadata:
        return None
    *terms, has_primaries, has_luminance = struct.unpack_from("22i", metadata[_MASTERING_DISPLAY])
    if not (has_primaries and has_luminance and all(terms[1::2])):
        return None
    scales = [50_000] * 8 + [10_000] * 2
    values = [
        f"{scale * numerator / denominator:.0f}" if integers else f"{numerator / denominator:.5f}"
        for scale, numerator, denominator in zip(scales, terms[::2], terms[1::2], strict=True)
    ]
    red, green, blue, white = (",".join(values[index : index + 2]) for index in (0, 2, 4, 6))
    min_luminance, max_luminance = values[8:]
    return f"G({green})B({blue})R({red})WP({white})L({max_luminance},{min_luminance})"
