"""The colors in design tokens: the DTCG format, and its predecessors without the $ prefix."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harmonize.color.css_colors import COLOR_FUNCTIONS, css_to_rgb, format_channels, join_channels
from harmonize.color.hex_colors import RGB
from harmonize.errors import HarmonizeError
from harmonize.vector.css import CssScanner
from harmonize.vector.css_syntax import CssSource, format_hex
from harmonize.vector.document import DEPTH_MESSAGE, ColorValue, Excerpt, Span, Value, check_depth

# `json` reports no positions. In valid JSON, this matches each key, string and number.
_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?|-?(?:\d[\d.eE+-]*|Infinity)|NaN')
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.")
_COMPOSITE_TYPES = frozenset({"shadow", "boxShadow", "border", "gradient"})


@dataclass(frozen=True)
class _Scalar:
    value: str | float
    span: Span


def find_token_values(text: str, scanner: CssScanner) -> list[Value]:
    """Aliases such as "{color.blue}" are not values: they follow the token that they name."""
    return list(_TokenReader(text, scanner).find_in_group(_parse_json(text), None, 0))


def _parse_json(text: str) -> Any:
    """Parse `text` with a `_Scalar` for each string and number."""
    spans: list[Span] = []

    def replace_with_index(match: re.Match[str]) -> str:
        if match[1]:
            return match[0]
        spans.append(match.span())
        return str(len(spans) - 1)

    def make_scalar(index: str) -> _Scalar:
        span = spans[int(index)]
        return _Scalar(json.loads(text[slice(*span)]), span)

    try:
        json.loads(text)
        return json.loads(_SCALAR.sub(replace_with_index, text), parse_int=make_scalar)
    except RecursionError:
        raise HarmonizeError(DEPTH_MESSAGE) from None
    except ValueError as error:
        raise HarmonizeError(f"the JSON is malformed ({error}). Export it again.") from None


@dataclass(frozen=True)
class _TokenReader:
    text: str
    scanner: CssScanner

    def find_in_group(self, group: Any, token_type: Any, depth: int) -> Iterator[Value]:
        check_depth(depth)
        if not isinstance(group, dict):
            return
        token_type = getattr(group.get("$type") or group.get("type"), "value", token_type)
        is_legacy = "value" in group and (
            not isinstance(group["value"], dict) or isinstance(group.get("type"), _Scalar)
        )
        if "$value" in group or is_legacy:
            value = group["$value" if "$value" in group else "value"]
            if token_type in (None, "color") or token_type in _COMPOSITE_TYPES:
                yield from self._find_in_value(value, token_type is not None, depth)
            return
        for name, child in group.items():
            if name == "$root" or not name.startswith("$"):
                inferred_type = "color" if name in ("color", "colors") else None
                yield from self.find_in_group(child, token_type or inferred_type, depth + 1)

    def _find_in_value(self, value: Any, has_names: bool, depth: int) -> Iterator[Value]:
        check_depth(depth)
        if isinstance(value, _Scalar):
            if isinstance(value.value, str) and "{" not in value.value:
                yield from self._find_in_string(value, has_names)
        elif isinstance(value, list):
            for item in value:
                yield from self._find_in_value(item, has_names, depth + 1)
        elif isinstance(value, dict) and ("colorSpace" in value or "hex" in value):
            yield from self._find_in_color_object(value)
        elif isinstance(value, dict):
            yield from self._find_in_value(value.get("color"), True, depth + 1)

    def _find_in_string(self, string: _Scalar, has_names: bool) -> list[Value]:
        span = string.span[0] + 1, string.span[1] - 1
        excerpt = Excerpt(self.text, span, _ESCAPE, _decode_escape)
        source, scanner = CssSource(excerpt.text), CssScanner(self.scanner.parse_url)
        values = excerpt.restore_spans(scanner.find_in_nodes(source, source.nodes, has_names))
        if scanner.unparsed and has_names:
            self._report_unparsed(string)
        return values

    def _find_in_color_object(self, value: dict[str, Any]) -> Iterator[Value]:
        """The components define the color. `hex` is a fallback, which must stay equal to it."""
        space, components, fallback = map(value.get, ("colorSpace", "components", "hex"))
        fallback = fallback if isinstance(getattr(fallback, "value", None), str) else None
        color = None
        if (
            isinstance(space, _Scalar)
            and isinstance(components, list)
            and all(isinstance(x, _Scalar) for x in components)
        ):
            prefix = (
                f"{space.value}(" if space.value in COLOR_FUNCTIONS else f"color({space.value} "
            )
            units = ("",) * len(components)
            color = css_to_rgb(join_channels(prefix, [str(x.value) for x in components], units))
        if color:
            spans = tuple(x.span for x in components or ())
            yield ColorValue(spans, color, lambda result: format_channels(prefix, units, result))
            if fallback:
                yield ColorValue((fallback.span,), color, lambda x: _format_fallback(fallback, x))
        elif fallback and components is None:
            yield from self._find_in_string(fallback, True)
        elif isinstance(space, _Scalar):
            self._report_unparsed(space)

    def _report_unparsed(self, scalar: _Scalar) -> None:
        line_number = self.text.count("\n", 0, scalar.span[0]) + 1
        self.scanner.unparsed.append((line_number, str(scalar.value)))


def _format_fallback(fallback: _Scalar, color: RGB) -> tuple[str]:
    return (json.dumps(*format_hex(str(fallback.value).removeprefix("#"), color)),)


def _decode_escape(match: re.Match[str]) -> str:
    character = json.loads(f'"{match[0]}"')
    return character if character.isascii() else "x"
