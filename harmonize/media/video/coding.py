"""The pixel format and color encoding of a video's frames (ITU-T H.273)."""

import threading
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from av import VideoFormat, VideoFrame
from av.codec.codec import find_best_pix_fmt_of_list
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from av.video.stream import VideoStream

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.media import cicp
from harmonize.media.picture import Frame, from_array
from harmonize.media.raster import Pixels
from harmonize.media.spaces import ColorSpace
from harmonize.media.video.orientation import Orientation
from harmonize.media.video.tags import ColorTags, detect_field_order

_LAYOUTS = ("yuv420p", "yuv422p", "yuv444p", "yuva420p", "yuva422p", "yuva444p", "gbrp", "gbrap")
_PLANAR_FORMATS = (
    *(layout + depth for layout in _LAYOUTS for depth in ("", "10le", "16le")),
    *(f"{layout}12le" for layout in _LAYOUTS if layout != "yuva420p"),
    *("yuvj420p", "yuvj422p", "yuvj444p"),
)
_BT709, _UNSPECIFIED, _BT601, _BT2020 = 1, 2, 6, 9
_MATRICES = {  # H.273 matrix -> (swscale colorspace, Kr, Kb)
    _BT709: (Colorspace.ITU709, 0.2126, 0.0722),
    4: (Colorspace.FCC, 0.30, 0.11),
    5: (Colorspace.ITU601, 0.299, 0.114),
    _BT601: (Colorspace.ITU601, 0.299, 0.114),
    7: (Colorspace.SMPTE240M, 0.212, 0.087),
    _BT2020: (Colorspace.BT2020, 0.2627, 0.0593),
}
_UNSUPPORTED_MATRICES = {8: "YCgCo", 10: "BT.2020 constant luminance", 14: "ICtCp"}
# BT.601 primaries. Many tools set them only to identify the matrix; few players convert them.
_BT601_PRIMARIES = (5, 6, 7)
_ASPECT_TOLERANCE = 0.02  # adaptive streams round their sizes
_ACCURATE_FLAGS = Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND


@dataclass(frozen=True, eq=False)
class Coding:
    format: VideoFormat  # the planar working format, with the frame size as stored
    matrix: int
    full_range: bool
    space: ColorSpace
    orientation: Orientation
    tags: ColorTags  # as stated; `matrix`, `full_range` and `space` are their interpretation
    field_order: int
    _scalers: threading.local = field(default_factory=threading.local, repr=False)

    @classmethod
    def from_stream(cls, stream: VideoStream, frame: VideoFrame, container_tags: ColorTags) -> Self:
        """`container_tags` are those of `stream` before decoding, which overwrites them."""
        tags = ColorTags.from_attributes(frame).merge_container_tags(container_tags)
        name = frame.format.name
        if name not in _PLANAR_FORMATS:
            alpha = any(component.is_alpha for component in frame.format.components)
            rgb = frame.format.is_rgb or frame.format.has_palette
            candidates = [other for other in _PLANAR_FORMATS if other.startswith("gbr") == rgb]
            best, _ = find_best_pix_fmt_of_list(candidates, name, alpha)
            name = best.name if best else "yuv444p16le"
        format = VideoFormat(name, frame.width, frame.height)

        matrix = tags.colorspace
        if matrix in (0, _UNSPECIFIED) and tags.is_hdr:
            matrix = _BT2020
        elif matrix in (0, _UNSPECIFIED):  # infer it from the size, as players do
            matrix = _BT709 if frame.width >= 1280 or frame.height > 576 else _BT601
        if matrix not in _MATRICES:
            raise HarmonizeError(
                f"the color matrix {_UNSUPPORTED_MATRICES.get(matrix, matrix)} is not supported. "
                "Convert the video to BT.709."
            )
        orientation = Orientation()
        if display_matrix := frame.side_data.get(Type.DISPLAYMATRIX):
            orientation = Orientation.from_display_matrix(bytes(display_matrix))
        full_range = format.is_rgb or tags.color_range == ColorRange.JPEG
        space = _get_color_space(tags)
        field_order = detect_field_order(frame, stream.cctx.field_order)
        return cls(format, matrix, full_range, space, orientation, tags, field_order)

    def check_frame(self, frame: VideoFrame, tags: ColorTags) -> None:
        """Raise if a later `frame`, with `tags`, cannot be stored like the first."""
        width, height = self.format.width, self.format.height
        if abs(frame.width * height / (frame.height * width) - 1) > _ASPECT_TOLERANCE:
            change = f"frame size changes from {width} x {height} to {frame.width} x {frame.height}"
        elif self._normalize_tags(tags) != self._normalize_tags(self.tags):
            change = "color matrix, range, primaries or transfer changes"
        else:
            return
        raise HarmonizeError(f"the {change} at {frame.time:.2f} s. Split the video there.")

    def _normalize_tags(self, tags: ColorTags) -> tuple[object, ...]:
        """Return a key that is equal for tags with the same interpretation."""
        matrix = _MATRICES.get(self.matrix if tags.colorspace == _UNSPECIFIED else tags.colorspace)
        return matrix, tags.color_range == ColorRange.JPEG, _get_color_space(tags)

    @property
    def bits(self) -> int:
        return self.format.components[0].bits

    @property
    def size(self) -> tuple[int, int]:
        """Height and width, upright."""
        stored_size = self.format.height, self.format.width
        return stored_size[::-1] if self.orientation.transposed else stored_size

    def compute_rgb_matrix(self) -> tuple[FloatArray, FloatArray]:
        """Return the matrix and offset that map R'G'B' in [0, 1] to plane samples."""
        max_value, scale = 2**self.bits - 1, 2 ** (self.bits - 8)
        if self.format.is_rgb:
            return max_value * np.eye(3)[[1, 2, 0]], np.zeros(3)
        _, kr, kb = _MATRICES[self.matrix]
        luma = np.array([kr, 1 - kr - kb, kb])
        cb, cr = (np.eye(3)[2] - luma) / (2 - 2 * kb), (np.eye(3)[0] - luma) / (2 - 2 * kr)
        ranges = np.full(3, max_value) if self.full_range else scale * np.array([219, 224, 224])
        offset = scale * np.array([0.0 if self.full_range else 16.0, 128, 128])
        return ranges[:, None] * np.stack([luma, cb, cr]), offset

    def get_planes(self, frame: VideoFrame) -> list[Pixels]:
        """Return views of the three color planes of `frame`, which must be in `self.format`."""
        dtype = np.dtype(np.uint8 if self.bits == 8 else "<u2")
        return [
            np.ndarray((p.height, p.width), dtype, p, strides=(p.line_size, dtype.itemsize))
            for p in frame.planes[:3]
        ]

    def convert_frame(self, frame: VideoFrame, format: VideoFormat) -> VideoFrame:
        """Convert `frame` to `format`, and rescale it if the frame size changed mid-stream."""
        size = self.format.width, self.format.height
        if (frame.format.name, frame.width, frame.height) == (format.name, *size):
            return frame
        matrix, color_range = _MATRICES[self.matrix][0], None
        if format.is_rgb != frame.format.is_rgb:
            color_range = ColorRange.JPEG if format.is_rgb else ColorRange.MPEG
        return frame.reformat(*size, format.name, matrix, matrix, dst_color_range=color_range)

    def frame_to_rgb(
        self, frame: VideoFrame, side: int | None = None, blend: bool = False
    ) -> Frame:
        """Convert to upright RGB, resized to `side` x `side` if given (area filter if `blend`)."""
        # Creating a scaler is slower than running it, and scalers are not thread-safe.
        scaler = vars(self._scalers).setdefault(f"{side} {blend}", VideoReformatter())
        alpha = len(self.format.components) == 4
        high_depth = self.bits > 8 and (side is None or self.tags.is_hdr)
        rgb = scaler.reformat(
            frame,
            side,
            side,
            (("rgb24", "rgb48le"), ("rgba", "rgba64le"))[alpha][high_depth],
            src_colorspace=_MATRICES[self.matrix][0],
            src_color_range=ColorRange.JPEG if self.full_range else ColorRange.MPEG,
            dst_color_range=ColorRange.JPEG,
            interpolation=(Interpolation.AREA if blend else Interpolation.POINT) | _ACCURATE_FLAGS,
            threads=1,
        )
        pixels = self.orientation.to_upright(rgb.to_ndarray())
        upright = from_array(pixels[..., :3].copy()).frames[0]
        return replace(upright, space=self.space, alpha=pixels[..., 3] if alpha else None)


def _get_color_space(tags: ColorTags) -> ColorSpace:
    primaries = _BT709 if tags.color_primaries in _BT601_PRIMARIES else tags.color_primaries
    if primaries == _UNSPECIFIED and tags.is_hdr:
        primaries = _BT2020
    return cicp.get_color_space(primaries, tags.color_trc)
