"""Expressions in Ferreira's Karva notation: a tree serialized in breadth-first order."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from harmonize.arrays import FloatArray


class Function(NamedTuple):
    arity: int
    compute: Callable[..., Any]
    template: str
    has_divisor: bool = False  # True if the last argument is a divisor.


# Saved models store indices into this tuple, so only append to it.
FUNCTIONS = (
    Function(2, np.add, "({} + {})"),
    Function(2, np.subtract, "({} - {})"),
    Function(2, np.multiply, "({} * {})"),
    Function(2, np.divide, "({} / {})", has_divisor=True),
    Function(1, lambda a: np.sqrt(np.abs(a)), "sqrt(abs({}))"),
    Function(1, np.square, "({}**2)"),
    Function(2, lambda a, b: (a + b) / 2, "(({} + {}) / 2)"),
    Function(1, np.negative, "(-{})"),
    Function(1, np.reciprocal, "(1 / {})", has_divisor=True),
)
CONSTANT = -1
"""Symbols >= 0 are feature indices, and symbols below `CONSTANT` encode `FUNCTIONS`."""
FUNCTION_SYMBOLS = CONSTANT - 1 - np.arange(len(FUNCTIONS))


class Expression(NamedTuple):
    symbols: tuple[int, ...]
    constants: tuple[float, ...]
    """One value per `CONSTANT` in `symbols`, in order."""

    @classmethod
    def from_gene(cls, symbols: Sequence[int], constants: Sequence[float]) -> Self:
        """Decode the expressed prefix of a gene, which has a constant at every position."""
        length, index = 1, 0
        while index < length:
            if symbols[index] < CONSTANT:
                length += _get_function(symbols[index]).arity
            index += 1
        used_constants = (constants[i] for i in range(length) if symbols[i] == CONSTANT)
        return cls(tuple(symbols[:length]), tuple(used_constants))

    def evaluate(self, columns: FloatArray, allow_poles: bool = True) -> FloatArray:
        """`columns` is (D, N). Without `allow_poles`, a divisor that reaches 0 gives all NaN."""

        def apply_function(function: Function, arguments: list[Any]) -> Any:
            is_checked = function.has_divisor and not allow_poles
            if is_checked and arguments[-1].min() <= 0 <= arguments[-1].max():
                return np.float64(np.nan)
            return function.compute(*arguments)

        with np.errstate(all="ignore"):
            values = self._fold_tree(columns.__getitem__, np.float64, apply_function)
            return values + np.zeros(columns.shape[1])

    def to_python(self, names: Sequence[str]) -> str:
        return self._fold_tree(
            names.__getitem__,
            lambda constant: f"({constant:g})" if constant < 0 else f"{constant:g}",
            lambda function, arguments: function.template.format(*arguments),
        )

    def _fold_tree[T](
        self,
        on_feature: Callable[[int], T],
        on_constant: Callable[[float], T],
        on_function: Callable[[Function, list[T]], T],
    ) -> T:
        # In reverse order, a function's arguments are always the last unconsumed nodes.
        nodes: list[T] = []
        constants = list(self.constants)
        for symbol in reversed(self.symbols):
            if symbol >= CONSTANT:
                leaf = on_constant(constants.pop()) if symbol == CONSTANT else on_feature(symbol)
                nodes.insert(0, leaf)
            else:
                function = _get_function(symbol)
                remaining, arguments = nodes[: -function.arity], nodes[-function.arity :]
                nodes = [on_function(function, arguments), *remaining]
        return nodes[0]


def quote_names(names: Sequence[str]) -> list[str]:
    """Enclose each name that is not an identifier in square brackets."""
    return [name if name.isidentifier() else f"[{name}]" for name in names]


def format_weighted_sum(weights: Iterable[float], terms: Sequence[str], constant: float) -> str:
    """Return text like "x - 0.5 * y + 2", with six significant digits."""
    parts = [(weight, f" * {term}") for weight, term in zip(weights, terms, strict=True)]
    parts += [(constant, "")] * bool(round(constant, 10) or not parts)
    signed = []
    for weight, term in parts:
        signed += ["-" if weight < 0 else "+", f"{abs(weight):.6g}{term}".removeprefix("1 * ")]
    return re.sub("^- ", "-", " ".join(signed).removeprefix("+ "))


def _get_function(symbol: int) -> Function:
    return FUNCTIONS[CONSTANT - 1 - symbol]
