"""The colors in CSS declarations. Selectors, strings and comments are never touched."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import tinycss2

from harmonize.vector.css_syntax import (
    CssSource,
    Node,
    drop_separators,
    get_children,
    get_fallback,
    get_variable_name,
    is_color_function,
    split_color_function,
)
from harmonize.vector.document import Excerpt, Value

type UrlParser = Callable[[str], list[Value]]
"""Finds the values in a URL, which only a data URI has."""

# A name such as `tan` or `navy` is a color only in these properties.
_COLOR_PROPERTY_WORDS = frozenset(
    "color background border outline fill stroke shadow decoration emphasis rule filter caret "  # noqa: SIM905
    "image initial".split()
)
_IDENTIFIER_VARIABLE_WORDS = frozenset({"font", "family", "animation", "name", "area"})
_STRING_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\r?\n|(.))", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    selector: str
    declarations: list[Node]


@dataclass
class CssScanner:
    """Finds the values of one document, whose CSS may be spread over elements and attributes."""

    parse_url: UrlParser = field(default=lambda url: [])
    unparsed: list[tuple[int, str]] = field(default_factory=list)
    """The line number and text of each color that is invalid or computed."""
    has_syntax_errors: bool = False
    _prefixes: dict[str, str] = field(default_factory=dict)
    """For a variable that holds three channels, the color function that it is used in."""
    _aliases: dict[str, list[str]] = field(default_factory=dict)

    def parse_rules(self, source: CssSource) -> list[Rule]:
        """Parse a style sheet or a declaration list. Call it for all CSS before `find_values`."""
        rules = list(self._walk_rules("", source.nodes))
        for declaration in (x for rule in rules for x in rule.declarations):
            self.record_channel_variables(declaration.value)
            if declaration.name.startswith("--") and len(declaration.value) <= 3:
                names = filter(None, map(get_variable_name, declaration.value))
                self._aliases.setdefault(declaration.name, []).extend(names)
        pending = list(self._prefixes)
        for name in pending:
            for alias in self._aliases.get(name, ()):
                if alias not in self._prefixes:
                    self._prefixes[alias] = self._prefixes[name]
                    pending.append(alias)
        return rules

    def record_channel_variables(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if channel_variable := _get_channel_variable(node):
                self._prefixes.setdefault(
                    get_variable_name(channel_variable[1]) or "", channel_variable[0]
                )
            self.record_channel_variables(get_children(node))

    def find_values(self, source: CssSource, rules: Iterable[Rule]) -> Iterator[Value]:
        for declaration in (x for rule in rules for x in rule.declarations):
            words, nodes = set(declaration.lower_name.split("-")), declaration.value
            if not declaration.name.startswith("--"):
                if "mask" not in words:  # A mask's colors are opacities.
                    yield from self.find_in_nodes(
                        source, nodes, bool(words & _COLOR_PROPERTY_WORDS)
                    )
                continue
            channels = drop_separators(nodes)
            channels = channels[:3] if channels[3:4] == ["/"] else channels
            prefix = self._prefixes.get(declaration.name) or _infer_prefix(words, channels)
            if prefix and (value := source.parse_channels(prefix, channels)):
                yield value
            else:
                has_names = "color" in words or not words & _IDENTIFIER_VARIABLE_WORDS
                yield from self.find_in_nodes(source, nodes, has_names)

    def find_in_nodes(
        self, source: CssSource, nodes: Iterable[Node], has_names: bool = True
    ) -> Iterator[Value]:
        for node in nodes:
            if node.type == "url" or (node.type == "function" and node.lower_name == "url"):
                yield from self._find_in_url(source, node)
            elif (has_names or node.type != "ident") and (value := source.parse_color(node)):
                yield value
            elif channel_variable := _get_channel_variable(node):
                prefix, variable = channel_variable
                if value := source.parse_channels(prefix, get_fallback(variable)):
                    yield value
            elif node.type == "hash" or (is_color_function(node) and not _is_relative(node)):
                self.unparsed.append((node.source_line, source.get_text(node)))
            elif not (node.type == "function" and node.lower_name.endswith("element")):
                yield from self.find_in_nodes(source, get_children(node), has_names)

    def _walk_rules(self, selector: str, nodes: Sequence[Node]) -> Iterator[Rule]:
        """Yield runs of declarations in the order of the text."""
        declarations: list[Node] = []
        for item in tinycss2.parse_blocks_contents(nodes, skip_comments=True, skip_whitespace=True):
            self.has_syntax_errors |= item.type == "error"
            if item.type == "declaration":
                declarations.append(item)
            elif item.type != "error" and item.content:
                if declarations:
                    yield Rule(selector, declarations)
                    declarations = []
                prelude = tinycss2.serialize(x for x in item.prelude if x.type != "comment")
                yield from self._walk_rules(prelude.strip(), item.content)
        if declarations:
            yield Rule(selector, declarations)

    def _find_in_url(self, source: CssSource, node: Node) -> list[Value]:
        if node.type == "url":
            start, end = source.get_span(node)
            span = source.text.index("(", start) + 1, end - 1
        elif strings := [x for x in node.arguments if x.type == "string"]:
            start, end = source.get_span(strings[0])
            span = start + 1, end - 1
        else:
            return []
        url = Excerpt(source.text, span, _STRING_ESCAPE, _decode_escape)
        return url.restore_spans(self.parse_url(url.text))


def _get_channel_variable(node: Node) -> tuple[str, Node] | None:
    """For `rgba(var(--x), 0.5)` or `hsl(var(--x) / 50%)`, return the prefix and the var()."""
    if not is_color_function(node):
        return None
    prefix, arguments = split_color_function(node)
    has_all_channels = len(arguments) in (1, 2) or arguments[1:2] == ["/"]
    return (prefix, arguments[0]) if has_all_channels and get_variable_name(arguments[0]) else None


def _is_relative(node: Node) -> bool:
    """`rgb(from red r g b)` follows its origin color."""
    return any(x.type == "ident" and x.lower_value == "from" for x in node.arguments)


def _infer_prefix(name_words: set[str], channels: Sequence[Node]) -> str | None:
    """A theme file defines channel variables that only other files use."""
    types = [node.type for node in channels]
    if types[1:] == ["percentage", "percentage"] and types[0] != "percentage":
        return "hsl(" if channels[0].type == "number" or "hsl" in name_words else None
    is_rgb = types == ["number"] * 3 and all(x.is_integer and 0 <= x.value <= 255 for x in channels)
    return "rgb(" if is_rgb and name_words & {"rgb", "color", "channel", "channels"} else None


def _decode_escape(match: re.Match[str]) -> str:
    if not match[1]:
        return match[2] or ""
    return chr(code) if (code := int(match[1], 16)) < 128 else "x"  # No color needs the others.
