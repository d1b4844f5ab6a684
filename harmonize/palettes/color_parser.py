"""Parse the colors in text: a style sheet, design tokens, source code or a list."""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from harmonize.color.css_colors import css_to_rgb, is_color_name
from harmonize.color.hex_colors import RGB
from harmonize.errors import HarmonizeError
from harmonize.media.kinds import has_tokens
from harmonize.vector.css import CssScanner
from harmonize.vector.css_syntax import CssSource, Node, get_children, is_color_function
from harmonize.vector.document import Document
from harmonize.vector.tokens import find_token_values

# Text that is not CSS has the comments and links of other languages, which tinycss2 does not know.
_COMMENT_OR_LINK = re.compile(
    r"""\burl\([^()\n]*\)|\bhref="[^"\n]*"|(?:(?<=["'])|:)//[^\s"'<>]*|&#\w+;"""
    r"|(?s:/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))|//.*|(?<!\S)#+(?:[ \t\r].*|$)|^[ \t]*;.*",
    re.MULTILINE,
)
_ALPHA_FIRST_MARKERS = ("<resources", "<color", "<solidcolorbrush", "android:", "parsecolor")
"""Android and XAML write #AARRGGBB, where the web writes #RRGGBBAA."""
_LABEL_KEYS = ("name", "id", "key", "label", "title", "family", "group", "description")
_SEPARATORS, _ASSIGNMENTS = (",", ";"), (":", "=")


@dataclass(frozen=True)
class _Word:
    text: str
    node: Node


def parse_text_colors(text: str) -> Iterator[RGB]:
    """Yield the colors in order of appearance, without alpha."""
    scanner = CssScanner()
    if text.lstrip().startswith("{") and has_tokens(text):
        values = find_token_values(text, scanner)
    else:
        rules = scanner.parse_rules(source := CssSource(text))
        is_css = not scanner.has_syntax_errors and all(
            rule.selector or rule.declarations[0].name.startswith("--") for rule in rules
        )
        values = list(scanner.find_values(source, rules)) if is_css else []
    if not values and not scanner.unparsed:
        return _parse_other_text(text)
    # A function of a variable repeats a color that is defined elsewhere.
    if invalid := [x for x in scanner.unparsed if not _has_variable(x[1])]:
        raise _make_color_error(*invalid[0])
    return iter(Document(text, values).list_colors())


def _parse_other_text(text: str) -> Iterator[RGB]:
    alpha_first = any(marker in text.lower() for marker in _ALPHA_FIRST_MARKERS)
    text = _COMMENT_OR_LINK.sub(lambda match: "\n" * match[0].count("\n"), text)
    source = CssSource(text.translate(str.maketrans("\"'`\\", "    ")))
    words = list(_list_words(source, source.nodes, text))
    lines = [list(line) for _, line in groupby(words, lambda word: word.node.source_line)]
    has_literals = any(map(_is_literal, words))
    has_variables = any(line[0].text.startswith(("--", "$", "@")) for line in lines)
    is_code = has_variables or (has_literals and ("{" in text or "<" in text))
    has_names = False
    for line in lines:
        found = [word for word in line if _is_literal(word)]
        if not is_code:
            found = _find_list_colors(line, found, has_literals)
        if not found and not is_code and (color := _parse_row(line)):
            yield color
            continue
        names = _find_names(line, found, len(lines))
        if (
            has_names
            and not is_code
            and not (found or names)
            and [x.node.type for x in line] == ["ident"]
        ):
            found = line  # a misspelled name in a list of names
        has_names |= bool(names)
        for word in sorted(found + names, key=lambda word: word.node.source_column):
            if not (color := _parse_word(source, word, alpha_first)):
                raise _make_color_error(word.node.source_line, word.text)
            yield color


def _list_words(source: CssSource, nodes: Sequence[Node], original: str) -> Iterator[_Word]:
    """Flatten `nodes`. Before a brace, #add is a selector, unless it is assigned or quoted."""
    statement: list[_Word] = []
    for node in nodes:
        text = source.get_text(node)
        if node.type == "{} block":
            for word in statement:
                start = source.get_span(word.node)[0]
                prefix = original[max(start - 16, 0) : start].rstrip()
                if word.node.type != "hash" or prefix.endswith(tuple(":=('\"")):
                    yield word
            statement.clear()
            yield from _list_words(source, node.content, original)
        elif (children := get_children(node)) and not _is_literal(_Word(text, node)):
            statement += _list_words(source, children, original)
        elif node.type not in ("whitespace", "comment", "error"):
            statement.append(_Word(text, node))
        if node == ";":
            yield from statement
            statement.clear()
    yield from statement


def _is_literal(word: _Word) -> bool:
    """Whether `word` resembles a color, so that the typo #0b5ff is reported and #main is not."""
    text = word.text.lower()
    if is_color_function(word.node):
        channels = text.partition("(")[2].partition("/")[0]
        is_constructor = word.node.name != "color" and word.node.lower_name == "color"
        is_derived = "#" in text or "0x" in text or _has_variable(",".join(channels.split(",")[:3]))
        return _has_digit(channels) and not is_constructor and not is_derived
    digits = text.removeprefix("#") if text.startswith("#") else text.removeprefix("0x")
    if digits == text or len(digits) < 3 or not digits.isalnum():
        return False
    return _has_digit(digits) or (_is_hex_digits(digits) and len(digits) <= 8 and len(digits) != 4)


def _find_list_colors(line: list[_Word], literals: list[_Word], has_literals: bool) -> list[_Word]:
    """A list may omit the # prefix. If `has_literals`, `size: 100000` is a number."""
    words = [word for word in line if word.text not in _SEPARATORS]
    if all(x in literals or (len(x.text) == 6 and _is_hex_digits(x.text)) for x in words):
        return words
    if has_literals and any(word.text in _ASSIGNMENTS for word in line):
        words = [word for word in words if not word.text.isdecimal()]
    return literals or [
        word
        for word in words
        if 5 <= len(word.text) <= 7
        and _is_hex_digits(word.text)
        and (_has_digit(word.text) or len(set(word.text.lower())) == 1)
    ]


def _parse_row(line: list[_Word]) -> RGB | None:
    """Parse `Light Blue` or `Blue 11, 95, 255`. A fourth number could be alpha, ink or a label."""
    if len(line) > 1 and is_color_name(name := "".join(word.text for word in line)):
        return css_to_rgb(name)
    numbers = [word.node.int_value for word in line if word.node.type == "number"]
    if len(numbers) == 4 and (numbers[0] or 0) > 255:
        del numbers[0]
    if len(numbers) < 3 or not all(x is not None and 0 <= x <= 999 for x in numbers):
        return None
    if len(numbers) > 3 or max(numbers) > 255:
        raise _make_color_error(line[0].node.source_line, " ".join(map(str, numbers)))
    return numbers[0], numbers[1], numbers[2]


def _find_names(line: list[_Word], literals: list[_Word], line_count: int) -> list[_Word]:
    """Find the color names that are values. In `Blue #0b5fff`, the name is a label."""
    names = [x for x in line if x.node.type == "ident" and is_color_name(x.text)]
    words = [word for word in line if word.text not in (*_SEPARATORS, "-", "*")]
    is_list = any(x.text in _SEPARATORS for x in line) and (line_count == 1 or len(words) > 2)
    if len(names) + len(literals) == len(words) and (is_list or not literals):
        return names
    texts = ["", "", *(word.text.lower() for word in line), ";"]
    return [
        word
        for word, key, before, after in zip(line, texts, texts[1:], texts[3:], strict=False)
        if word.node.type == "ident"
        and is_color_name(word.text)
        and (before in _ASSIGNMENTS or (before in _SEPARATORS and not literals))
        and after in (*_SEPARATORS, "!", "/", ">")
        and not key.endswith(_LABEL_KEYS)
    ]


def _parse_word(source: CssSource, word: _Word, alpha_first: bool) -> RGB | None:
    text = word.text.lower()
    if word.node.type == "function" or is_color_name(text):
        return value.color if (value := source.parse_color(word.node)) else None
    digits = text.removeprefix("#").removeprefix("0x")
    if len(digits) in (4, 8) and (alpha_first or text.startswith("0x")):
        digits = digits[len(digits) // 4 :]
    return css_to_rgb(f"#{digits}")


def _has_variable(text: str) -> bool:
    return any(marker in text for marker in ("var(", "$", "@", "{"))


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _is_hex_digits(text: str) -> bool:
    return not text.strip(string.hexdigits)


def _make_color_error(line_number: int, text: str) -> HarmonizeError:
    return HarmonizeError(
        f"line {line_number}: {text[:40]!r} is not a color; expected a CSS color such as #0b5fff, "
        "navy or rgb(0 135 90)."
    )
