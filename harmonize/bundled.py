"""The directories of the bundled configs and weights."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# They are inside the package in a wheel, and next to it in a checkout.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

CONFIG_DIRECTORY = _ROOT / "configs"
CHECKPOINT_DIRECTORY = _ROOT / "checkpoints"
