"""The size of a pixel, in the units that files and users give."""

import math
import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

MICRONS = "µm"
_MICRONS_IN = {
    "pm": 1e-6, "å": 1e-4, "angstrom": 1e-4, "nm": 1e-3, "nanometer": 1e-3,
    "nanometre": 1e-3, "μm": 1, "um": 1, "micron": 1, "micrometer": 1, "micrometre": 1,
    "mm": 1e3, "millimeter": 1e3, "millimetre": 1e3, "cm": 1e4, "centimeter": 1e4,
    "centimetre": 1e4, "dm": 1e5, "m": 1e6, "meter": 1e6, "metre": 1e6, "km": 1e9,
    "in": 25_400, "inch": 25_400, "inches": 25_400, "ft": 304_800,
}  # fmt: skip
_NUMBER = r"([\d.]+(?:[eE][-+]?\d+)?)"
_AS_TEXT = re.compile(rf"\s*{_NUMBER}(?:\s*[,x]\s*{_NUMBER})?[\s,]*([^\W\d]*)\s*")


class PixelSize(NamedTuple):
    """The height and width of one pixel, and their unit."""

    height: float
    width: float
    unit: str

    @classmethod
    def of(cls, given: Any) -> "PixelSize":
        """Check a user's one or two lengths, which are in µm unless a unit follows."""
        parts = _parts_of(given)
        has_unit = bool(parts) and isinstance(parts[-1], str)
        unit = parts.pop() if has_unit else MICRONS
        if len(parts) not in (1, 2) or not all(map(_is_length, parts)):
            raise ValueError(
                "pixel_size must be a length above 0 in µm, or a height and a width, "
                f"perhaps with a unit, as in 0.5 or '0.5,0.25 mm'; got {given!r}."
            )
        if microns_in(unit) is None:
            raise ValueError(
                f"pixel_size has the unit {unit!r}; expected nm, um, mm, cm, m or km."
            )
        unit = MICRONS if microns_in(unit) == 1 else unit
        return cls(float(parts[0]), float(parts[-1]), unit)

    def in_metres(self) -> tuple[float, float] | None:
        """Return the height and width in metres, unless the unit is not known."""
        microns = microns_in(self.unit)
        if microns is None:
            return None
        return self.height * microns / 1e6, self.width * microns / 1e6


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
