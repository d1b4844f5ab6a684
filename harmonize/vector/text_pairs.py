"""Which text color meets which background in a style sheet, without a page to apply it to."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

from harmonize.color.hex_colors import RGB
from harmonize.vector.css import Rule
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
from harmonize.vector.document import BLACK, WHITE

type Nodes = Sequence[Node]
type Variables = Mapping[str, Nodes]

_PAGE_SELECTORS = frozenset({":root", "html", "body"})
_MAX_EVALUATION_COUNT = 20_000
_MAX_VARIABLE_DEPTH = 16


def find_text_pairs(source: CssSource, rules: Sequence[Rule]) -> tuple[list[tuple[RGB, RGB]], RGB]:
    """Return the distinct (text, background) pairs, and the page's background.

    A rule that sets only one of the two inherits the other from the page. A rule that uses
    variables is evaluated again for each rule that sets one of them, such as a button's variant.
    """
    scopes = [
        {x.name if x.name[:2] == "--" else x.lower_name: x.value for x in rule.declarations}
        for rule in rules
    ]
    page: dict[str, Nodes] = {}
    for rule, scope in zip(rules, scopes, strict=True):
        if _PAGE_SELECTORS.intersection(map(str.strip, rule.selector.split(","))):
            page = scope | page  # Later ones are usually for a dark theme.
    page_text, page_background = _get_paints(page)
    page_color = _resolve_color(source, page_background, page) or WHITE
    setters: dict[str, list[dict[str, Nodes]]] = defaultdict(list)
    for scope in scopes:
        for name in scope:
            setters[name].append(scope)

    def list_contexts() -> Iterator[tuple[tuple[Nodes, Nodes], Variables]]:
        for scope in scopes:
            if any(paints := _get_paints(scope)):
                names = [name for nodes in paints for name in _list_variables(nodes)]
                for variant in chain([{}], *(setters[name] for name in names)):
                    yield paints, ChainMap(variant, scope, page)

    pairs = []
    for paints, variables in islice(list_contexts(), _MAX_EVALUATION_COUNT):
        text, background = (_resolve_color(source, nodes, variables) for nodes in paints)
        if text or background:
            text = text or _resolve_color(source, page_text, variables) or BLACK
            background = background or _resolve_color(source, page_background, variables)
            pairs.append((text, background or page_color))
    return [pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1]], page_color


def _get_paints(scope: Variables) -> tuple[Nodes, Nodes]:
    return scope.get("color", ()), scope.get("background-color") or scope.get("background", ())


def _list_variables(nodes: Nodes) -> Iterator[str]:
    for node in nodes:
        yield from filter(None, [get_variable_name(node)])
        yield from _list_variables(get_children(node))


def _resolve_color(source: CssSource, nodes: Nodes, variables: Variables) -> RGB | None:
    """Return the first color of a value, unless it is translucent."""
    for node in _substitute_variable(nodes, variables):
        if is_color_function(node):
            prefix, arguments = split_color_function(node)
            arguments = [*_substitute_variable(arguments[:1], variables), *arguments[1:]]
            alpha = arguments[-1] if len(arguments) > 3 else None
            if alpha and alpha.type in ("number", "percentage") and alpha.value not in (1, 100):
                return None
            value = source.parse_channels(prefix, arguments[:3])
        elif node.type == "hash" and len(node.value) in (4, 8):
            return None
        else:
            value = source.parse_color(node)
        if value:
            return value.color
    return None


def _substitute_variable(nodes: Nodes, variables: Variables) -> Nodes:
    """Follow a value that starts with var(). The depth limit ends a cycle."""
    for _ in range(_MAX_VARIABLE_DEPTH):
        nodes = drop_separators(nodes)
        if not nodes or not (name := get_variable_name(nodes[0])):
            break
        nodes = variables.get(name) or get_fallback(nodes[0])
    return nodes
