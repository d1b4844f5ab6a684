"""A text file with the positions of its colors and embedded files.

Text is the file's bytes as Latin-1, so an offset is a byte offset, and every byte round-trips.
"""

import base64
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from harmonize import media
from harmonize.color.hex_colors import RGB
from harmonize.errors import HarmonizeError

type Span = tuple[int, int]
type Value = ColorValue | EmbeddedFile

MAX_DEPTH = 128
"""Of elements, CSS blocks and JSON containers."""
DEPTH_MESSAGE = f"the nesting exceeds the limit of {MAX_DEPTH} levels. Flatten it."
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


@dataclass(frozen=True)
class ColorValue:
    spans: tuple[Span, ...]
    color: RGB
    format_color: Callable[[RGB], Sequence[str]]
    """Returns the text of each span, for another color."""
    url_depth: int = 0
    """The number of percent-encoded URLs that the value is nested in."""


@dataclass(frozen=True)
class EmbeddedFile:
    spans: tuple[Span, ...]
    """The payload of a data URI."""
    content: "Document | media.Picture"
    is_base64: bool = True
    url_depth: int = 0


@dataclass(frozen=True)
class Document:
    text: str
    values: Sequence[Value]
    text_pairs: Sequence[tuple[RGB, RGB]] = ()
    """Each text color with its background."""
    page_color: RGB = WHITE
    is_renderable: bool = False
    utf16_codec: str = ""
    """Set for a UTF-16 file, whose `text` holds UTF-8."""

    def list_colors(self) -> list[RGB]:
        """Every occurrence, including those in embedded documents."""
        return [x.color for x in self._walk_values() if isinstance(x, ColorValue)]

    def list_images(self) -> list[media.Picture]:
        """The embedded rasters that have color channels."""
        contents = (x.content for x in self._walk_values() if isinstance(x, EmbeddedFile))
        return [x for x in contents if isinstance(x, media.Picture) and not x.gray]

    def encode(self, results: Mapping[RGB, RGB], images: Mapping[media.Picture, bytes]) -> bytes:
        """Return the file with `results` for its colors, and `images` for its rasters."""
        edits: list[tuple[Span, str]] = []
        for value in self.values:
            if texts := _format_value(value, results, images):
                for _ in range(value.url_depth):
                    texts = [quote(text, "+/=") for text in texts]
                edits += zip(value.spans, texts, strict=True)
        parts: list[str] = []
        position = 0
        for (start, end), text in sorted(edits):
            parts += self.text[position:start], text
            position = end
        data = "".join([*parts, self.text[position:]]).encode("latin-1")
        return data.decode().encode(self.utf16_codec) if self.utf16_codec else data

    def _walk_values(self) -> Iterator[Value]:
        for value in self.values:
            yield value
            if isinstance(value, EmbeddedFile) and isinstance(value.content, Document):
                yield from value.content._walk_values()


class Excerpt:
    """A span of a text with its escapes decoded, which can map positions back to that text."""

    def __init__(
        self, text: str, span: Span, escape: re.Pattern[str], decode: Callable[[re.Match[str]], str]
    ) -> None:
        parts, position, length = [], span[0], 0
        # Each run of unescaped characters, by its start here and its start in `text`.
        self._starts, self._origins = [0], [position]
        for match in escape.finditer(text, *span):
            parts.append(text[position : match.start()] + decode(match))
            position, length = match.end(), length + len(parts[-1])
            self._starts.append(length)
            self._origins.append(position)
        self.text = "".join([*parts, text[position : span[1]]])

    def restore_spans(self, values: Iterable[Value]) -> list[Value]:
        return [replace(x, spans=tuple(map(self._restore_span, x.spans))) for x in values]

    def _restore_span(self, span: Span) -> Span:
        start, end = span
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end)
        last -= self._starts[last : last + 1] != [end]
        return (
            self._origins[first] + start - self._starts[first],
            self._origins[last] + end - self._starts[last],
        )


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise HarmonizeError(DEPTH_MESSAGE)


def _format_value(
    value: Value, results: Mapping[RGB, RGB], images: Mapping[media.Picture, bytes]
) -> Sequence[str]:
    """Return nothing for a value that is unchanged, so that it keeps its notation."""
    if isinstance(value, ColorValue):
        result = results.get(value.color, value.color)
        return () if result == value.color else value.format_color(result)
    if isinstance(value.content, Document):
        data = value.content.encode(results, images)
        if data == value.content.encode({}, {}):
            return ()
    elif not (data := images.get(value.content, b"")):
        return ()
    return [base64.b64encode(data).decode() if value.is_base64 else quote(data)]
