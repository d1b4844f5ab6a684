"""The color tags and field order of a video, which its container and its frames can both state."""

from typing import NamedTuple, Self

from av import VideoFrame
from av.filter import Graph
from av.video.codeccontext import VideoCodecContext

from harmonize.media.cicp import HDR_TRANSFERS

PROGRESSIVE, _TOP_FIRST, _BOTTOM_FIRST = 1, 2, 3  # FFmpeg's field orders; 4 and 5 are interlaced
BOTTOM_FIRST_ORDERS = (_BOTTOM_FIRST, 5)
_BT2020_TRANSFER = 14  # what the frames of backward-compatible HLG state, for SDR decoders


class ColorTags(NamedTuple):
    """H.273 code points, under FFmpeg's names. The defaults mean unspecified."""

    colorspace: int = 2
    color_range: int = 0
    color_primaries: int = 2
    color_trc: int = 2

    @classmethod
    def from_attributes(cls, source: VideoFrame | VideoCodecContext) -> Self:
        return cls(*(getattr(source, name) for name in cls._fields))

    @property
    def is_hdr(self) -> bool:
        return self.color_trc in HDR_TRANSFERS

    def assign_to(self, target: VideoFrame | VideoCodecContext) -> None:
        for name, value in self._asdict().items():
            setattr(target, name, value)

    def conflicts_with(self, other: "ColorTags") -> bool:
        """Whether a tag has different values, neither of which is unspecified."""
        return any(len(set(values)) == 3 for values in zip(self, other, ColorTags(), strict=True))

    def merge_container_tags(self, container: "ColorTags") -> "ColorTags":
        """Fill a frame's unspecified tags from `container`, unless the two conflict."""
        if container.is_hdr and self.color_trc == _BT2020_TRANSFER:
            return self._replace(color_trc=container.color_trc).merge_container_tags(container)
        if self.conflicts_with(container):
            return self
        triples = zip(self, container, ColorTags(), strict=True)
        return ColorTags(*(other if own == unset else own for own, other, unset in triples))


def detect_field_order(frame: VideoFrame, container_order: int) -> int:
    """Return the field order of `frame` if it is interlaced and the container does not say so."""
    if container_order > PROGRESSIVE or not frame.interlaced_frame:
        return container_order
    # PyAV does not expose the top-field-first flag, but a filter can select frames by it.
    graph = Graph()
    selector = graph.add("select", "eq(interlace_type,TOPFIRST)")
    graph.link_nodes(graph.add_buffer(frame), selector, graph.add("buffersink")).configure()
    graph.vpush(frame)
    try:
        graph.vpull()
    except BlockingIOError:
        return _BOTTOM_FIRST
    return _TOP_FIRST
