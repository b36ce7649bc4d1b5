"""The size of a pixel, in the units that files and users give."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

MICRONS = "µm"
_MICRONS_IN = {
    "pm": 1e-6, "å": 1e-4, "angstrom": 1e-4, "nm": 1e-3, "nanometer": 1e-3,
    "nanometre": 1e-3, "μm": 1, "um": 1, "micron": 1, "micrometer": 1, "micrometre": 1,
    "mm": 1e3, "millimeter": 1e3, "millimetre": 1e3, "cm": 1e4, "centimeter": 1e4,
    "centimetre": 1e4, "dm": 1e5, "m": 1e6, "meter": 1e6, "metre": 1e6, "km": 1e9,
    "in": 25_400, "inch": 25_400, "inches": 25_400, "ft": 304_800,
}  # fmt: skip
_PARTS = "height", "width", "unit", "depth"
_NO_LENGTHS = ("", "pixel", "pixels", "reference frame")
_NUMBER = r"([\d.]+(?:[eE][-+]?\d+)?)"
_FURTHER = rf"(?:\s*[,x]\s*{_NUMBER})?"
_AS_TEXT = re.compile(rf"\s*{_NUMBER}{_FURTHER}{_FURTHER}[\s,]*([^\W\d]*)\s*")


class PixelSize(tuple[Any, ...]):
    """The `sides` of one pixel, and then their `unit`: a tuple, as a user gives it."""

    __slots__ = ()

    def __new__(
        cls, height: float, width: float, unit: str, depth: float | None = None
    ) -> Self:
        sides = (height, width) if depth is None else (depth, height, width)
        return super().__new__(cls, (*sides, unit))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.height, self.width, self.unit, self.depth

    def __repr__(self) -> str:
        depth = "" if self.depth is None else f", depth={self.depth}"
        plane = f"height={self.height}, width={self.width}"
        return f"PixelSize({plane}, unit={self.unit!r}{depth})"

    @classmethod
    def of(cls, given: Any) -> Self:
        """Check a user's one to three lengths, in µm unless a unit follows."""
        parts = _parts_of(given)
        has_unit = bool(parts) and isinstance(parts[-1], str)
        unit = parts.pop() if has_unit else MICRONS
        if len(parts) not in (1, 2, 3) or not all(map(_is_length, parts)):
            raise ValueError(
                "pixel_size must be a length above 0 in µm, or a height and a width, "
                "after a depth for a stack, perhaps with a unit, as in 0.5 or "
                f"'2,0.5,0.5 mm'; got {given!r}."
            )
        if microns_in(unit) is None:
            raise ValueError(
                f"pixel_size has the unit {unit!r}; expected nm, um, mm, cm, m or km."
            )
        unit = MICRONS if microns_in(unit) == 1 else unit
        return cls.of_sides(parts * 2 if len(parts) == 1 else parts, unit)

    @classmethod
    def of_sides(cls, sides: Sequence[float], unit: str) -> Self:
        """Return the size that has these two or three `sides`."""
        *depth, height, width = map(float, sides)
        return cls(height, width, unit, *depth)

    @property
    def sides(self) -> tuple[float, ...]:
        """The height and the width; in a stack, the depth comes before them."""
        return self[:-1]

    @property
    def depth(self) -> float | None:
        """The step from one plane of a stack to the next; None for a plane."""
        return self.sides[0] if len(self.sides) == 3 else None

    @property
    def height(self) -> float:
        """The step from one row to the next."""
        return self.sides[-2]

    @property
    def width(self) -> float:
        """The step from one column to the next."""
        return self.sides[-1]

    @property
    def unit(self) -> str:
        """The unit of the sides."""
        return str(self[-1])

    def _replace(self, **changes: Any) -> Self:
        """Return the size with some parts changed, as a named tuple does."""
        parts = {name: getattr(self, name) for name in _PARTS}
        return type(self)(**parts | changes)

    def in_metres(self) -> tuple[float, ...] | None:
        """Return the `sides` in metres, unless the unit is not known."""
        microns = microns_in(self.unit)
        if microns is None:
            return None
        return tuple(side * microns / 1e6 for side in self.sides)

    def on_axes(
        self, n_axes: int, name: str, stated: "PixelSize | None" = None
    ) -> "PixelSize":
        """Return a user's size with one side for each axis of an image.

        A depth that was not given is the one that the image has `stated`. Failing
        that, a square pixel is a cube.
        """
        if n_axes <= len(self.sides):
            return self.of_sides(self.sides[-n_axes:], self.unit)
        depth, microns = self.height, microns_in(self.unit)
        their_microns = stated and microns_in(stated.unit)
        if stated and stated.depth and their_microns and microns:
            depth = stated.depth * their_microns / microns
        elif self.height != self.width:
            raise ValueError(
                f"{name} is a stack, so pixel_size needs three lengths: z, y and x."
            )
        return PixelSize(self.height, self.width, self.unit, depth)


def in_microns(sides: Sequence[float], units: Sequence[str]) -> PixelSize | None:
    """Convert the sides that a file states, or else keep a unit that they share."""
    if not all(map(_is_length, sides)):
        return None
    factors = [microns_in(unit) or 0 for unit in units]
    if all(factors):
        return PixelSize.of_sides(np.multiply(sides, factors).tolist(), MICRONS)
    if len(set(units)) > 1 or units[0] in _NO_LENGTHS:
        return None
    return PixelSize.of_sides(sides, units[0])


def microns_in(unit: str) -> float | None:
    """Return the length of a unit in µm, if it is known."""
    name = unit.strip().casefold()
    is_plural = len(name) > 3 and name not in _MICRONS_IN
    return _MICRONS_IN.get(name.removesuffix("s") if is_plural else name)


def _parts_of(given: Any) -> list[Any]:
    """Return the numbers in a number, a sequence or a text, and then any unit."""
    if not isinstance(given, str):
        return list(given) if np.iterable(given) else [given]
    found = _AS_TEXT.fullmatch(given)
    if found is None:
        return []
    *numbers, unit = found.groups()
    try:
        return [*(float(number) for number in numbers if number), unit or MICRONS]
    except ValueError:
        return []


def _is_length(value: Any) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 < value < math.inf
