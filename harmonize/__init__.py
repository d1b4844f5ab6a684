"""Recolor images toward a color harmony.

>>> from harmonize import Harmonizer
>>> result = Harmonizer()("photo.jpg", mode="complementary")  # doctest: +SKIP
"""

from typing import TYPE_CHECKING

from harmonize.errors import HarmonizeError

__all__ = ["HarmonizeError", "Harmonizer", "Result"]

if TYPE_CHECKING:
    from harmonize.api import Harmonizer, Result
else:

    def __getattr__(name: str) -> type:
        # Importing torch here would make `harmonize --help` wait for it.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from harmonize import api

        return getattr(api, name)
