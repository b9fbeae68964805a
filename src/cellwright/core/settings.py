"""The base of every method's settings, and the types that they are made of."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Generic, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
)

from cellwright.core.axes import LETTERS
from cellwright.core.image import Image, Reading
from cellwright.core.units import Duration, Frequency, Length, PixelSize
from cellwright.errors import UsageError

T = TypeVar("T")


@dataclass(frozen=True)
class Span:
    """The range over which a setting is usually swept. One with a `symbol` gets a button."""

    start: str
    stop: str
    logarithmic: bool = False
    symbol: str = ""


@dataclass(frozen=True, eq=False)
class Role:
    """How a setting is used and shown.

    Attributes
    ----------
    section : str
        Where the widget shows it: ``input``, ``main`` or ``advanced``.
    taught : bool
        `fit` depends on it, so a change refits.
    acquisition : bool
        It says how an image was taken, and `Settings.calibrate` applies it.
    choices : mapping
        Each allowed value in the user's words.
    unset : str
        What happens when it is not given.
    slots : tuple of str
        For a list of channels, what each place in it stands for.
    needs : mapping
        The other settings without which it has no effect. A sweep sets them.
    """

    section: str = "advanced"
    taught: bool = False
    acquisition: bool = False
    choices: Mapping[str, str] = field(default_factory=dict)
    unset: str = "automatic"
    slots: tuple[str, ...] = ()
    span: Span | None = None
    needs: Mapping[str, str] = field(default_factory=dict)


def text_setting(parse: Callable[[str], object]) -> PlainValidator:
    """Return the validator of a setting that is read from its text."""
    return PlainValidator(lambda value: parse(str(value)))


def _axes(text: str) -> str:
    axes = text.strip().upper()
    plain = axes.replace("H", "C")
    if len(set(plain)) < len(axes) or not {"Y", "X"} <= set(plain) <= set(LETTERS):
        raise ValueError(f"give one of the letters {LETTERS}H for each axis, as in ZYX")
    return axes


def _channels(value: object) -> tuple[str, ...]:
    parts = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(str(part).strip() for part in parts)


def _image(value: object) -> Image:
    if not isinstance(value, Image):
        raise ValueError("give an image file")
    return value


LengthSetting = Annotated[Length, text_setting(Length.parse), PlainSerializer(str)]
DurationSetting = Annotated[Duration, text_setting(Duration.parse), PlainSerializer(str)]
FrequencySetting = Annotated[Frequency, text_setting(Frequency.parse), PlainSerializer(str)]
ChannelsSetting = Annotated[tuple[str, ...], PlainValidator(_channels), PlainSerializer(",".join)]
ChannelSetting = Annotated[str, text_setting(str.strip)]
ImageSetting = Annotated[Image, PlainValidator(_image), PlainSerializer(lambda image: image.name)]
ZRatioSetting = Annotated[
    float,
    Field(
        ge=0.05,
        le=100,
        title="Plane distance (px)",
        description="The distance between planes in XY pixels, for a stack without a pixel size.",
    ),
    Role(taught=True),
]


@dataclass(frozen=True)
class ByChannel(Generic[T]):
    """Values for channels, typed as ``FITC: 8; Cy3: 12``. One without a channel is for all."""

    pairs: tuple[tuple[str, T], ...]

    @classmethod
    def setting(cls, parse: Callable[[str], T]) -> PlainValidator:
        """Return the validator of such a setting."""

        def read(given: object) -> ByChannel[T]:
            if isinstance(given, Mapping):
                given = ";".join(f"{channel}:{value}" for channel, value in given.items())
            parts = (part.rpartition(":") for part in str(given).split(";") if part.strip())
            return cls(tuple((channel.strip(), parse(text.strip())) for channel, _, text in parts))

        return PlainValidator(read)

    def of(self, channel: int, index_of: Callable[[str], int]) -> T | None:
        """Return a channel's value."""
        values = {index_of(name) if name else None: value for name, value in self.pairs}
        return values.get(channel, values.get(None))

    def __str__(self) -> str:
        return "; ".join(f"{name}: {value}".removeprefix(": ") for name, value in self.pairs)


class Settings(BaseModel):
    """The one place where a setting's name, default, range, unit and help are written."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    pixel_size: Annotated[
        Annotated[PixelSize, text_setting(PixelSize.parse), PlainSerializer(str)] | None,
        Field(
            title="Pixel size",
            description="Overrides the image's own: 0.25um, or 2,0.25,0.25um for z,y,x.",
        ),
        Role("input", acquisition=True, unset="the image's own"),
    ] = None
    axes: Annotated[
        Annotated[str, text_setting(_axes)] | None,
        Field(
            title="Axes",
            description="The order of the axes, for an image that does not say, such as CYX: "
            "T time, C channel, S colour, H the bins of a decay, and Z, Y, X.",
        ),
        Role(unset="the image's own"),
    ] = None
    channel_files: Annotated[
        ChannelsSetting | None,
        Field(
            title="Channel files",
            description="Where each channel is a file of its own, the words by which their names "
            "differ, such as _DAPI,_FITC. With none, each file is an image.",
        ),
        Role(unset="NAME_ch0, or C1-NAME"),
    ] = None

    @classmethod
    def role(cls, name: str) -> Role:
        """Return how a setting is used and shown."""
        roles = (item for item in cls.model_fields[name].metadata if isinstance(item, Role))
        return next(roles, Role())

    @classmethod
    def value_type(cls, name: str) -> Any:
        """Return the type of a setting's value when it is given."""
        kind: Any = cls.model_fields[name].annotation
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
        return kind.__origin__ if hasattr(kind, "__metadata__") else kind

    @classmethod
    def image_settings(cls) -> list[str]:
        """Name the settings whose value is an image."""
        return [name for name in cls.model_fields if cls.value_type(name) is Image]

    def changed(self, changes: Mapping[str, object]) -> Self:
        """Return these settings with some changed. Empty text and ``auto`` restore a default."""
        values, known = dict(self), type(self).model_fields
        for name, value in changes.items():
            if name not in known:
                nearest = difflib.get_close_matches(name.lower(), known, 1)
                hint = f'Did you mean "{nearest[0]}"?' if nearest else f"Known: {', '.join(known)}."
                raise UsageError(f'There is no setting "{name}". {hint}')
            unset = value is None or (isinstance(value, str) and value.strip() in {"", "auto"})
            values[name] = known[name].default if unset else value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise UsageError(self._explain(error)) from None

    def taught(self) -> dict[str, object]:
        """Return the values that `fit` depends on."""
        return {name: value for name, value in self if self.role(name).taught}

    def reading(self) -> Reading:
        """Return what decides how a file is read. The bins of a decay are read as channels."""
        return Reading(self.axes and self.axes.replace("H", "C"), channel_files=self.channel_files)

    def acquisition(self) -> Self:
        """Return only the settings that `calibrate` reads, with the others at their defaults."""
        return self.model_construct(**{n: value for n, value in self if self.role(n).acquisition})

    def calibrate(self, image: Image) -> Image:
        """Return the image with what the settings say about how it was taken."""
        return replace(image, pixel_size=self.pixel_size or image.pixel_size)

    @classmethod
    def limits(cls, name: str) -> tuple[float, float] | None:
        """Return the least and the greatest value of a numeric setting."""
        metadata = cls.model_fields[name].metadata
        ends = [
            getattr(item, end) for end in ("ge", "le") for item in metadata if hasattr(item, end)
        ]
        return (ends[0], ends[1]) if ends else None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            return f"{reason}."
        name = str(first["loc"][0])
        if limits := cls.limits(name):
            kind = "whole number" if cls.value_type(name) is int else "number"
            reason = f'"{first["input"]}" is not a {kind} from {limits[0]:g} to {limits[1]:g}'
        return f"Setting {name}: {reason}."
