"""YAML settings files, for the commands that run without Hydra."""

from pathlib import Path
from typing import Any

import yaml

from harmonize.errors import HarmonizeError

MAX_BYTES = 1 << 20
"""Of the file, and of the document with its aliases expanded."""
MAX_DEPTH = 32
MAX_INTEGER_LENGTH = 100


class _BoundedLoader(yaml.SafeLoader):
    """Bounds depth and size. Rejects duplicate keys in any letter case; PyYAML keeps the last."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._size = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        self._check_limits(self._depth)
        node = super().compose_node(parent, index)
        self._count_node(node, self._depth, is_alias)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, lines = super().compose_mapping_node(anchor), dict[str, int]()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            name, line = key.value.lower(), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(
                    f"{key.value!r} is given twice, in lines {lines[name]} and {line}. Keep one."
                )
            lines[name] = line
        return node

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        type_name = node.tag.rpartition(":")[2]
        try:
            if type_name == "int" and len(node.value) > MAX_INTEGER_LENGTH:
                raise OverflowError
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError):
            raise yaml.YAMLError(
                f"line {node.start_mark.line + 1}: {node.value!r:.40} is not a valid {type_name}. "
                "Correct it, or quote it if it is text."
            ) from None

    def _count_node(self, node: Any, depth: int, is_alias: bool) -> None:
        """Add `node` to the expanded size. An alias repeats its target's descendants too."""
        if node.end_mark is None:
            raise yaml.YAMLError(f"line {self.line + 1}: an alias is recursive. Remove it.")
        self._size += max(len(node.value), 1) if isinstance(node, yaml.ScalarNode) else 1
        self._check_limits(depth)
        if is_alias and not isinstance(node, yaml.ScalarNode):
            for value in node.value:
                for child in value if isinstance(node, yaml.MappingNode) else [value]:
                    self._count_node(child, depth + 1, True)

    def _check_limits(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise yaml.YAMLError(f"nesting exceeds {MAX_DEPTH} levels. Flatten the values.")
        if self._size > MAX_BYTES:
            raise yaml.YAMLError("its aliases expand to more than 1 MB. Use fewer aliases.")


def is_yaml(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".yaml", ".yml")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HarmonizeError(f"{path}: over 1 MB is too large for settings. Check the path.")
        content = path.read_bytes()
    except OSError as error:
        raise HarmonizeError(
            f"{path}: cannot be read ({error.strerror}). Check the path."
        ) from None
    try:
        document = yaml.load(content, _BoundedLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # The scanner calls chr and int.
        raise HarmonizeError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise HarmonizeError(f"{path}: expected a mapping, with lines of `name: value`.")
    return {str(name).lower(): value for name, value in document.items()}
