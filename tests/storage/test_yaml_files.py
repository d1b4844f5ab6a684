import pytest

from harmonize import HarmonizeError
from harmonize.storage.yaml_files import read_yaml


def chain_aliases(template, level_count, alias_count):
    lines = (
        f"a{level + 1}: &a{level + 1} " + template % ", ".join([f"*a{level}"] * alias_count)
        for level in range(level_count)
    )
    return "a0: &a0 {key: value}\n" + "\n".join(lines)


INVALID_DOCUMENTS = {
    "nested lists": ("a: " + "[" * 5000 + "]" * 5000, "nesting exceeds 32"),
    "nested mappings": ("{a: " * 5000 + "}" * 5000, "nesting exceeds 32"),
    "nested aliases": (chain_aliases("[%s]", 2000, 1), "nesting exceeds 32"),
    "alias expansion": (chain_aliases("[%s]", 9, 9), "aliases expand"),
    "merge expansion": (chain_aliases("{<<: [%s]}", 9, 9), "aliases expand"),
    "repeated string": (f"a: &a {'x' * 9000}\nb: [{'*a, ' * 200}]", "aliases expand"),
    "recursive alias": ("a: &a [*a]", "recursive"),
    "invalid date": ("a: 1\nb: 2026-13-01", "line 2: '2026-13-01' is not a valid timestamp"),
    "tagged date": ("a: !!timestamp x", "not a valid timestamp"),
    "tagged boolean": ("a: [!!bool x]", "not a valid bool"),
    "empty float": ("a: !!float ''", "not a valid float"),
    "long integer": ("a: 0x" + "f" * 5000, "not a valid int"),
    "invalid escape": (r'a: "\UFFFFFFFF"', "not valid YAML"),
    "duplicate key": ("a: 1\nA: 2", "given twice"),
    "list": ("- 1", "expected a mapping"),
}


@pytest.mark.parametrize("name", INVALID_DOCUMENTS)
def test_invalid_document_is_refused_with_name_and_cause(tmp_path, name):
    text, message = INVALID_DOCUMENTS[name]
    (tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(HarmonizeError, match=rf"settings\.yaml: .*{message}"):
        read_yaml(tmp_path / "settings.yaml")


def test_aliases_and_merge_keys_are_expanded(tmp_path):
    (tmp_path / "settings.yaml").write_text("A: &a {x: 1}\nb: [*a, {<<: *a, y: 2}]")
    expected = {"a": {"x": 1}, "b": [{"x": 1}, {"x": 1, "y": 2}]}
    assert read_yaml(tmp_path / "settings.yaml") == expected
