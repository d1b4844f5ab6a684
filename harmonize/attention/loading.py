"""Loads an attention network from a name or a file."""

from pathlib import Path
from typing import Any

from harmonize.attention.frozen import CompactAttention, FrozenAttention
from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.storage.yaml_files import is_yaml, read_yaml


def load_attention(name: str | Path, **settings: Any) -> FrozenAttention:
    """`name` is "compact", a compact weights file, "paper", or a YAML file of overrides for it.

    `settings` are further overrides of `configs/attention/paper.yaml`.
    """
    if name != "paper" and not is_yaml(name):
        if settings:
            raise HarmonizeError(f"{', '.join(settings)}: valid only with attention='paper'.")
        if name != "compact" and not Path(name).suffix:
            raise HarmonizeError(f"unknown attention {name!r}; expected compact, paper or a file.")
        return CompactAttention(None if name == "compact" else name)

    from harmonize.attention.paper import PaperAttention  # torchvision is slow to import

    defaults = read_yaml(CONFIG_DIRECTORY / "attention" / "paper.yaml")
    config = defaults | ({} if name == "paper" else read_yaml(Path(name))) | settings
    if unknown := config.keys() - defaults.keys():
        raise HarmonizeError(f"{name}: {', '.join(sorted(map(str, unknown)))} is not a setting.")
    del config["_target_"]  # only for Hydra: a file loaded here must not select code
    return PaperAttention(**config)
