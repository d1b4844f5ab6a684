"""The page's controls as `apply` option strings: the source of both settings and command."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from harmonize.color.hex_colors import split_colors
from harmonize.errors import HarmonizeError
from harmonize.settings import Settings
from harmonize.storage.yaml_files import is_yaml
from harmonize.studio.file_registry import RegisteredFile

_COMMON_OPTIONS = ("strength", "protect", "neutral", "keep")
_TARGET_OPTIONS = ("mode", "anchor", "wheel", "palette", "match", "width", "saturation")


@dataclass(frozen=True)
class ApplyOptions:
    values: Mapping[str, str]
    look: RegisteredFile | None
    settings: Settings

    @classmethod
    def from_json(cls, data: object, looks: Mapping[str, RegisteredFile]) -> Self:
        """Validate `data`, in which the value of `look` is a key of `looks`."""
        if not isinstance(data, dict) or not all(isinstance(x, str) for x in data.values()):
            raise HarmonizeError("options must be an object with string values. Reload the page.")
        values, look = dict(data), None
        if "look" in values and not (look := looks.get(values.pop("look"))):
            raise HarmonizeError(f"look={data['look']} is not registered. Load the file again.")
        names = _COMMON_OPTIONS if look else _TARGET_OPTIONS + _COMMON_OPTIONS
        if unknown_names := values.keys() - names:
            raise HarmonizeError(f"option {min(unknown_names)} is unsupported. Reload the page.")
        if is_yaml(values.get("mode", "")):
            raise HarmonizeError(f"mode={values['mode']} is a path; expected a name or sectors.")
        values = {name: values[name] for name in names if name in values}
        return cls(values, look, _build_settings(dict(values), look))


@lru_cache(maxsize=4)  # parsing a LUT is too slow to repeat for each request
def load_look_settings(look: RegisteredFile) -> Settings:
    with look.rewrite_errors():
        return Settings.from_options(look=look.path)


def _build_settings(values: dict[str, Any], look: RegisteredFile | None) -> Settings:
    if "palette" in values:  # a list is never interpreted as a path
        values["palette"] = split_colors(values["palette"])
    if not look:
        return Settings.from_options(**values)
    base = load_look_settings(look)
    values = {"strength": base.strength, "protect": base.protect, **values}
    settings = Settings.from_options(**values)
    lut = base.look and base.look.scale_strength(settings.strength)
    return replace(settings, modes=base.modes, anchor=base.anchor, look=lut)
