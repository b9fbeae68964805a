"""Lengths, pixel sizes, times and frequencies, as users type them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from cellwright.errors import InputError

_QUANTITY = re.compile(r"\s*([-+\d.,\s]*[\d.](?:[eE][-+]?\d+)?)\s*([^\W\d_]*)\s*")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_PIXELS = {"px", "pixel", "pixels"}


def micrometres_in(unit: str) -> float | None:
    """Return how many micrometres a unit is long, or None if it is not a physical length.

    Examples
    --------
    >>> micrometres_in("mm"), micrometres_in("px")
    (1000.0, None)
    """
    unit = unit.lower()
    if unit in {"um", "µm"}:
        return 1.0
    if unit in _PIXELS:  # To pint, px is a 96th of an inch.
        return None
    import pint  # noqa: PLC0415  Its registry takes longer to load than an image to analyse.

    try:
        quantity = pint.get_application_registry().Quantity(1, unit)  # type: ignore[no-untyped-call]
        return float(f"{quantity.m_as('um'):.12g}")
    except pint.PintError:
        return None


def _split(text: str, example: str) -> tuple[str, str]:
    match = _QUANTITY.fullmatch(text)
    if not match or not match[2]:
        raise ValueError(f'"{text}" needs a number and its unit, such as {example}')
    return match[1], match[2]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f'"{text}" is not a number; write decimals with a point') from None


def _micrometres(unit: str) -> float:
    if (factor := micrometres_in(unit)) is None:
        raise ValueError(f'"{unit}" is not a unit of length such as um or nm')
    return factor


@dataclass(frozen=True)
class PixelSize:
    """The step between pixels, in micrometres, along (y, x) or (z, y, x)."""

    steps: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.steps) not in {2, 3} or not all(0 < step < math.inf for step in self.steps):
            raise ValueError(
                "a pixel size is one positive number, or one each for z,y,x; "
                "write decimals with a point, as in 0.25um"
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``0.25um``, or ``2,0.25,0.25um`` for z, y and x.

        Examples
        --------
        >>> PixelSize.parse("250 nm").steps
        (0.25, 0.25)
        >>> PixelSize.parse(str(PixelSize((1, 2)))).steps
        (1.0, 2.0)
        """
        numbers, unit = _split(text, "0.25um")
        if _DECIMAL_COMMA.fullmatch(numbers):
            raise ValueError(f'"{text}" is ambiguous; write decimals with a point, as in 0.25um')
        steps = [float(f"{_number(n) * _micrometres(unit):.12g}") for n in numbers.split(",")]
        return cls(tuple(steps * 2 if len(steps) == 1 else steps))

    def __str__(self) -> str:
        square = len(self.steps) == 2 and self.steps[0] == self.steps[1]
        text = ",".join(f"{step:.12g}" for step in self.steps[square:])
        return f"{text}.0um" if _DECIMAL_COMMA.fullmatch(text) else f"{text}um"


@dataclass(frozen=True)
class Length:
    """A length in micrometres, or in pixels of the XY plane."""

    value: float
    unit: Literal["um", "px"]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``12um``, ``0.012 mm`` or ``30px``."""
        number, unit = _split(text, "12um or 30px")
        value = _number(number)
        if not 0 < value < math.inf:
            raise ValueError(f'"{text}" must be greater than zero')
        if unit.lower() in _PIXELS:
            return cls(value, "px")
        return cls(float(f"{value * _micrometres(unit):.12g}"), "um")

    def in_pixels(self, pixel_size: PixelSize | None) -> float:
        """Return the length in pixels along x."""
        if self.unit == "px":
            return self.value
        if pixel_size is None:
            raise InputError(
                f"The image has no pixel size, so {self} cannot be measured on it. "
                "Set pixel_size (such as 0.25um), or give the length in px."
            )
        return self.value / pixel_size.steps[-1]

    def __str__(self) -> str:
        return f"{self.value:.12g}{self.unit}"


@dataclass(frozen=True)
class Shift:
    """A displacement along (y, x) or (z, y, x), in micrometres or in pixels and planes."""

    steps: tuple[float, ...]
    unit: Literal["um", "px"]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``0.2,0,-0.05um`` for z, y and x, or ``1,0.5px`` for y and x."""
        numbers, unit = _split(text, "0.2,0,-0.05um")
        factor = 1 if unit.lower() in _PIXELS else _micrometres(unit)
        steps = tuple(float(f"{_number(n) * factor:.12g}") for n in numbers.split(","))
        if len(steps) not in {2, 3} or not all(map(math.isfinite, steps)):
            raise ValueError(f'"{text}" needs a number each for y,x or for z,y,x')
        return cls(steps, "px" if unit.lower() in _PIXELS else "um")

    def in_pixels(self, pixel_size: PixelSize | None, ndim: int) -> tuple[float, ...]:
        """Return the shift along each of an image's axes."""
        steps = (0.0, *self.steps)[-ndim:]
        if self.unit == "px":
            return steps
        if pixel_size is None:
            raise InputError(
                f"The image has no pixel size, so a shift of {self} cannot be applied. "
                "Set pixel_size (such as 0.25um), or give the shift in px."
            )
        return tuple(a / b for a, b in zip(steps, pixel_size.steps[-ndim:], strict=True))

    def __str__(self) -> str:
        return ",".join(f"{step:.12g}" for step in self.steps) + self.unit


def _scaled(text: str, factors: Mapping[str, float], example: str) -> float:
    """Read a number of some unit; a unit alone is one of it."""
    number, unit = _split(f"1{text}" if text.strip().isalpha() else text, example)
    if unit.lower() not in factors:
        raise ValueError(f'"{unit}" is not a unit as in {example}')
    if not 0 <= (value := _number(number) * factors[unit.lower()]) < math.inf:
        raise ValueError(f'"{text}" must not be negative')
    return float(f"{value:.12g}")


@dataclass(frozen=True)
class Duration:
    """A time."""

    nanoseconds: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``2.5ns``, ``48.8 ps`` or ``ps``."""
        factors = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}
        return cls(_scaled(text, factors, "2.5ns or 50ps"))

    def __str__(self) -> str:
        return f"{self.nanoseconds:.12g}ns"


@dataclass(frozen=True)
class Frequency:
    """How often a laser pulses."""

    megahertz: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``80MHz``."""
        value = _scaled(text, {"hz": 1e-6, "khz": 1e-3, "mhz": 1.0, "ghz": 1e3}, "80MHz")
        if not 0.1 <= value <= 2000:
            raise ValueError(f'"{text}" is not between 0.1MHz and 2000MHz')
        return cls(value)

    def __str__(self) -> str:
        return f"{self.megahertz:.12g}MHz"
