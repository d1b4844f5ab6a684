"""The colors in SVG markup. expat validates it, and loads no DTD or external entity."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.parsers import expat

from harmonize.errors import HarmonizeError
from harmonize.vector.css import CssScanner, Rule
from harmonize.vector.css_syntax import CssSource
from harmonize.vector.document import Excerpt, Span, Value, check_depth

type _FragmentKind = Literal["rules", "value", "url"]

MAX_EXPANSION_BYTES = 1 << 20
"""Of all entity references together. Illustrator declares a few short entities."""

_COLOR_ATTRIBUTES = frozenset(
    {"fill", "stroke", "color", "stop-color", "flood-color", "lighting-color", "solid-color"}
)
_ANIMATION_ATTRIBUTES = frozenset({"from", "to", "values"})
_PREDEFINED_ENTITIES = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
# expat reports where a tag starts, but not where its attributes do. These see only valid markup.
_ATTRIBUTE = re.compile(r"""\s+([^\s=>]+)\s*=\s*("[^"]*"|'[^']*')""", re.ASCII)
_TAG_NAME = re.compile(r"<[^\s/>]+", re.ASCII)
_REFERENCE = re.compile(r"&([^\s&;]+);")
_ESCAPE = re.compile(r"&([^\s&;<]+);|<!--.*?-->|<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_LOCAL_URL = re.compile(r"""(?:^|url\(\s*["']?)#([^\s"')]+)""")


@dataclass(frozen=True)
class _Fragment:
    span: Span
    kind: _FragmentKind

    ancestor_ids: tuple[str, ...]


def find_svg_values(text: str, scanner: CssScanner, encoding: str | None = None) -> list[Value]:
    """`encoding` overrides the XML declaration."""
    parsed: list[tuple[_Fragment, Excerpt, CssSource | None, list[Rule]]] = []
    for fragment in _MarkupReader(text, encoding).read_fragments():
        excerpt = Excerpt(text, fragment.span, _ESCAPE, _decode_escape)
        source = None if fragment.kind == "url" else CssSource(excerpt.text)
        rules = scanner.parse_rules(source) if source and fragment.kind == "rules" else []
        if source and fragment.kind == "value":
            scanner.record_channel_variables(source.nodes)
        parsed.append((fragment, excerpt, source, rules))
    values: list[Value] = []
    for fragment, excerpt, source, rules in parsed:
        if source is None:
            values += excerpt.restore_spans(scanner.parse_url(excerpt.text))
        elif fragment.kind == "rules":
            values += excerpt.restore_spans(scanner.find_values(source, rules))
        else:
            values += excerpt.restore_spans(scanner.find_in_nodes(source, source.nodes))
    return values


class _MarkupReader:
    """Collects the spans that can hold colors, except in masks, whose colors are opacities."""

    def __init__(self, text: str, encoding: str | None) -> None:
        self._text = text
        self._fragments: list[_Fragment] = []
        self._open_names: list[str] = []
        self._open_ids: list[str] = []
        self._mask_ids: set[str] = set()
        self._entity_spans: dict[str, Span] = {}
        self._content_start = 0
        self._parser = expat.ParserCreate(encoding)
        self._parser.specified_attributes = True
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._parser.EntityDeclHandler = self._declare_entity
        self._parser.EndDoctypeDeclHandler = self._check_expansion

    def read_fragments(self) -> Iterator[_Fragment]:
        try:
            self._parser.Parse(self._text.encode("latin-1"), True)
        except HarmonizeError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise HarmonizeError(f"the XML is malformed ({error}). Export it again.") from None
        fragments = {x.span: x for x in self._fragments}  # An entity may be used many times.
        return (x for x in fragments.values() if self._mask_ids.isdisjoint(x.ancestor_ids))

    def _start_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        name = qualified_name.rpartition(":")[2]
        if not self._open_names and name != "svg":
            raise HarmonizeError(f"the root element is <{name[:40]}>; expected <svg>.")
        self._open_names.append(name)
        self._open_ids.append(attributes.get("id", ""))
        check_depth(len(self._open_names))
        if "mask" in self._open_names:
            self._mask_ids.update(*map(_LOCAL_URL.findall, _list_references(attributes)))
        tag = _TAG_NAME.match(self._text, self._parser.CurrentByteIndex)
        assert tag  # Entities contain no markup.
        position = tag.end()
        while match := _ATTRIBUTE.match(self._text, position):
            position = match.end()
            if kind := _classify_attribute(name, match[1], attributes):
                self._add_fragment((match.start(2) + 1, position - 1), kind)
        self._content_start = self._text.index(">", position) + 1

    def _end_element(self, _: str) -> None:
        if self._open_names[-1] == "style" and self._parser.CurrentByteIndex > self._content_start:
            self._add_fragment((self._content_start, self._parser.CurrentByteIndex), "rules")
        self._open_names.pop()
        self._open_ids.pop()

    def _add_fragment(self, span: Span, kind: _FragmentKind) -> None:
        if "mask" not in self._open_names:
            names = _REFERENCE.findall(self._text, *span) if self._entity_spans else ()
            spans = span, *filter(None, map(self._entity_spans.get, names))
            self._fragments += (_Fragment(x, kind, tuple(self._open_ids)) for x in spans)

    def _declare_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter or "<" in value or _REFERENCE.search(value):
            raise HarmonizeError(
                f"the entity {name[:40]!r} is external, nested or holds markup; expected plain "
                "text. Replace it with its value."
            )
        start = self._parser.CurrentByteIndex + 1  # after the opening quotation mark
        span = start, self._text.index(self._text[start - 1], start)
        self._entity_spans[name.encode().decode("latin-1")] = span

    def _check_expansion(self) -> None:
        counts = Counter(_REFERENCE.findall(self._text) if self._entity_spans else ())
        size = sum(
            counts[name] * (end - start) for name, (start, end) in self._entity_spans.items()
        )
        if size > MAX_EXPANSION_BYTES:
            raise HarmonizeError(
                f"its entities expand to {size:,} bytes, over the limit of "
                f"{MAX_EXPANSION_BYTES:,}. Replace them with classes."
            )


def _classify_attribute(
    element: str, name: str, attributes: dict[str, str]
) -> _FragmentKind | None:
    animates_color = attributes.get("attributeName") in _COLOR_ATTRIBUTES
    if name in _COLOR_ATTRIBUTES or (animates_color and name in _ANIMATION_ATTRIBUTES):
        return "value"
    if name.rpartition(":")[2] in ("href", "src") and element in ("image", "feImage", "img"):
        return "url"
    return "rules" if name == "style" else None


def _list_references(attributes: dict[str, str]) -> list[str]:
    return [x for name, x in attributes.items() if name.endswith("href") or "url(" in x]


def _decode_escape(match: re.Match[str]) -> str:
    """Comments and declared entities become spaces. So do CDATA markers, which keeps offsets."""
    if match[2] is not None:
        return f"{' ' * len('<![CDATA[')}{match[2]}{' ' * len(']]>')}"
    if (name := match[1] or "").startswith("#"):
        code = int(name[2:], 16) if name[1] == "x" else int(name[1:])
        return chr(code) if code < 128 else "x"
    return _PREDEFINED_ENTITIES.get(name, " ")
