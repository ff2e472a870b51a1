"""DyNet's boxes for numbers. No function takes one: an input has a `set` of its own."""

from collections.abc import Iterable


class _Number:
    _kind: type

    def __init__(self, val: float = 0) -> None:
        self.set(val)

    def set(self, val: float) -> None:
        """Replaces the number."""
        self._number = self._kind(val)

    def get(self) -> float:
        """The number."""
        return self._number


class _Numbers:
    _kind: type

    def __init__(self, vals: Iterable[float]) -> None:
        self.set(vals)

    def set(self, newval: Iterable[float]) -> None:
        """Replaces the numbers."""
        self._numbers = [self._kind(number) for number in newval]

    def get(self) -> list[float]:
        """A copy of the numbers."""
        return list(self._numbers)

    def size(self) -> int:
        """How many there are."""
        return len(self._numbers)


class UnsignedValue(_Number):
    """An integer."""

    _kind = int


class FloatValue(_Number):
    """A float."""

    _kind = float


class UnsignedVectorValue(_Numbers):
    """A list of integers."""

    _kind = int


class FloatVectorValue(_Numbers):
    """A list of floats."""

    _kind = float
