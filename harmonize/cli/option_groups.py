"""The groups of options that `apply` and `look` share, declared once as dataclasses."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harmonize import settings as default
from harmonize.cli import controls
from harmonize.cli.options import Device
from harmonize.settings import Settings

if TYPE_CHECKING:
    from harmonize.pipeline.core import Pipeline


@dataclass
class SettingsOptions:
    mode: controls.Mode = default.MODE
    anchor: controls.Anchor = default.ANCHOR
    strength: controls.Strength = None
    protect: controls.Protect = "auto"
    width: controls.Width = None
    neutral: controls.Neutral = default.NEUTRAL
    saturation: controls.Saturation = None
    wheel: controls.Wheel = default.WHEELS[0]
    palette: controls.Palette = None
    match: controls.Match = default.MATCHES[0]
    keep: controls.Keep = None
    map: controls.Map = None
    content: controls.Content = default.CONTENTS[0]

    def to_settings(self, look: Path | None = None) -> Settings:
        options: dict[str, Any] = vars(self) | {"keep": self.keep or (), "map": self.map or ()}
        return Settings.from_options(**options, look=look)


@dataclass
class ModelOptions:
    weights: controls.Weights = None
    correct: controls.Correct = True
    attention: controls.Attention = "compact"
    basnet: controls.Basnet = None
    bisenet: controls.Bisenet = None
    device: Device = "auto"

    def load_pipeline(self) -> "Pipeline":
        return controls.load_pipeline(**vars(self))


def list_option_files(settings: SettingsOptions, model: ModelOptions) -> list[Path]:
    """The option values that may name input files."""
    values = settings.mode, settings.palette, model.weights, model.attention
    return [Path(x) for x in (*values, model.basnet, model.bisenet) if x and isfile(x)]  # noqa: PTH113


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Make Typer see each field of the dataclass parameters of `command` as an option."""
    groups: dict[str, Any] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run_command(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    run_command.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    return run_command
