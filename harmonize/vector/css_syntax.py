"""tinycss2's tokens with their positions in the text, and the color that one token denotes."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import tinycss2

from harmonize.color.css_colors import COLOR_FUNCTIONS, css_to_rgb, format_channels, join_channels
from harmonize.color.hex_colors import RGB, rgb_to_hex
from harmonize.errors import HarmonizeError
from harmonize.vector.document import ColorValue, Span, check_depth

type Node = Any
"""A `tinycss2.ast.Node`, whose attributes depend on its `type`."""

_NEWLINE = re.compile(r"\r\n|[\r\n\f]")
_CLOSERS = {"function": ")", "() block": ")", "[] block": "]", "{} block": "}"}


class CssSource:
    """tinycss2 records where a token starts. It ends where the next one does."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._line_starts = [0, *(match.end() for match in _NEWLINE.finditer(text))]
        self._ends: dict[int, int] = {}  # by id, since a literal token is unhashable
        try:
            self.nodes: list[Node] = tinycss2.parse_component_value_list(text)
        except ValueError:
            raise HarmonizeError("a number has too many digits. Shorten it.") from None
        self._record_ends(self.nodes, len(text), 0)

    def get_span(self, node: Node) -> Span:
        return self._get_start(node), self._ends[id(node)]

    def get_text(self, node: Node) -> str:
        return self.text[slice(*self.get_span(node))]

    def parse_color(self, node: Node) -> ColorValue | None:
        """Parse a hex color, a name, or a color function whose three channels are literals."""
        if node.type == "hash" and (color := css_to_rgb(f"#{node.value}")):
            return ColorValue((self.get_span(node),), color, partial(format_hex, node.value))
        if node.type == "ident" and (color := css_to_rgb(node.value)):
            return ColorValue((self.get_span(node),), color, partial(format_hex, ""))
        if not is_color_function(node):
            return None
        prefix, arguments = split_color_function(node)
        return self.parse_channels(prefix, arguments[:3])

    def parse_channels(self, prefix: str, nodes: Sequence[Node]) -> ColorValue | None:
        """Only the numbers are replaced, so separators, units and alpha stay."""
        if len(nodes) != 3 or not all(map(_is_channel, nodes)):
            return None
        numbers = [x.value if x.type == "ident" else x.representation for x in nodes]
        units = tuple(
            "%" if x.type == "percentage" else getattr(x, "lower_unit", "") for x in nodes
        )
        if not (color := css_to_rgb(join_channels(prefix, numbers, units))):
            return None
        starts = map(self._get_start, nodes)
        spans = tuple((x, x + len(number)) for x, number in zip(starts, numbers, strict=True))
        return ColorValue(spans, color, partial(format_channels, prefix, units))

    def _get_start(self, node: Node) -> int:
        return self._line_starts[node.source_line - 1] + node.source_column - 1

    def _record_ends(self, nodes: Sequence[Node], end: int, depth: int) -> None:
        check_depth(depth)
        for node in reversed(nodes):
            self._ends[id(node)] = end
            if closer := _CLOSERS.get(node.type):
                self._record_ends(
                    get_children(node), end - (self.text[end - 1] == closer), depth + 1
                )
            if node.type != "error" or not node.kind.startswith("eof"):
                end = self._get_start(node)


def get_children(node: Node) -> list[Node]:
    if node.type == "function":
        return node.arguments
    return node.content if node.type in _CLOSERS else []


def drop_separators(nodes: Iterable[Node]) -> list[Node]:
    return [x for x in nodes if x.type not in ("whitespace", "comment") and x != ","]


def is_color_function(node: Node) -> bool:
    return node.type == "function" and node.lower_name in COLOR_FUNCTIONS


def split_color_function(node: Node) -> tuple[str, list[Node]]:
    """Return the `prefix` of `join_channels`, and the arguments that follow it."""
    arguments = drop_separators(node.arguments)
    if node.lower_name == "color" and arguments and arguments[0].type == "ident":
        return f"color({arguments[0].lower_value} ", arguments[1:]
    return f"{node.lower_name}(", arguments


def get_variable_name(node: Node) -> str | None:
    """Return the custom property that a var() refers to."""
    if node.type != "function" or node.lower_name != "var":
        return None
    return next((x.value for x in node.arguments if x.type == "ident"), None)


def get_fallback(variable: Node) -> list[Node]:
    """Return the arguments of a var() that follow the name."""
    return drop_separators(variable.arguments)[1:]


def format_hex(old_digits: str, color: RGB) -> tuple[str]:
    """Keep the alpha digits and the letter case of `old_digits`."""
    alpha = 2 * old_digits[3:] if len(old_digits) == 4 else old_digits[6:]
    text = rgb_to_hex(color)
    return ((text.upper() if old_digits.isupper() else text) + alpha,)


def _is_channel(node: Node) -> bool:
    is_none = node.type == "ident" and node.lower_value == "none"
    return is_none or node.type in ("number", "percentage", "dimension")
