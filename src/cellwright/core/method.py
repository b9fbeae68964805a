"""The one shape of a method. Widgets, commands, recipes and reports are written against it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

import pandas as pd

from cellwright.arrays import Array, IntArray
from cellwright.core.annotations import Annotations, Click
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.result import Result, Summary, Tables, counted
from cellwright.core.settings import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


EXCLUDED_COLOUR = "#9a9a9a"


class Model(Protocol):
    """What `fit` learns. It is stored as plain arrays, so that opening it runs no code."""

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""


@dataclass(frozen=True, eq=False)
class Example:
    """A calibrated image with its annotations."""

    image: Image
    annotations: Annotations


@dataclass(frozen=True)
class Mark:
    """A kind of stroke or click: its name, its colour, and when to use it.

    The widget asks for each `essential` one in turn. One without a title gets no button. A click
    that is `paired` has a partner. One that is `derived` stands for something else that the user
    did, such as deleting a result's point, and is kept out of the layer of their clicks.
    """

    title: str
    colour: str
    advice: str
    essential: bool = False
    paired: bool = False
    derived: bool = False


@dataclass(frozen=True)
class Layer:
    """A label image that a method writes. Without a colour, each object is shown in its own.

    One that is `continuous` holds a quantity, with NaN for none, and is shown with a colour bar.
    One that is `by_class` is drawn as outlines in the colours of the objects' classes.
    """

    title: str
    colour: str | None
    outlined: bool = True
    continuous: bool = False
    by_class: bool = False


SettingsT = TypeVar("SettingsT", bound=Settings)
ModelT = TypeVar("ModelT", bound=Model)
SurveyT = TypeVar("SurveyT")


class Method(ABC, Generic[SettingsT, ModelT, SurveyT]):
    """Settings, `fit` and `run`, and the few words and colours that present them.

    A method holds no state. Its steps go through `Context.step`, which makes them live.
    """

    name: ClassVar[str]
    citation: ClassVar[str]
    settings_type: type[SettingsT]
    model_type: type[ModelT]
    dimensions: ClassVar[tuple[int, ...]]
    """The numbers of spatial axes that it takes."""
    fluorescent: ClassVar[bool] = False
    """Whether it takes any number of channels, and not a picture in colour."""
    joins_layers: ClassVar[bool] = False
    """Whether layers that napari blends into one picture are taken for its channels."""
    previews: ClassVar[bool] = True
    """Whether Live may show a part of a large image. Labels that must last cannot come from one."""
    finds_classes: ClassVar[bool] = False
    """Whether its objects are classes of pixels, which images teach without any marks.

    Such a method deals with regions itself, since a class has no one place.
    """
    learns_unmarked: ClassVar[bool] = False
    """Whether images without marks set its cut-offs, which a recipe then keeps."""
    trains: ClassVar[bool] = False
    """Whether clicks can train a network, which the widget does only when asked."""
    untaught: ClassVar[str] = "Nothing was taught, so this is the first guess. Check its overlays."
    """What to say of a run without a recipe."""
    advice: ClassVar[str] = ""
    """What to do first in the widget, where no stroke is essential."""
    strokes: ClassVar[Mapping[int, Mark]] = {}
    """The values of a strokes image. Where none are listed, any value is allowed."""
    clicks: ClassVar[Mapping[str, Mark]] = {}
    label_images: ClassVar[tuple[str, ...]] = ("strokes", "labels")
    """The kinds of annotation among `annotations.LABEL_IMAGES` that it takes."""
    tables: ClassVar[tuple[str, ...]] = ()
    """The names of the tables that it writes besides that of its objects."""
    plotted: ClassVar[str] = "objects"
    """The table that `plot` draws."""
    subsets: ClassVar[Mapping[str, str]] = {"objects": ""}
    """The tables that are compared between groups, and the column whose values are kept apart."""
    procedure: ClassVar[Mapping[str, str]]
    """For each algorithm, what it does, as a paper's methods would say."""
    layers: ClassVar[Mapping[str, Layer]]
    """From the bottom up, by the name of their folder in the output."""
    charts: ClassVar[Mapping[str, str]] = {}
    """The titles of its further plots in the widget, and what each shows."""
    class_colours: ClassVar[Mapping[str, str]] = {"object": "#2ec4b6"}

    @abstractmethod
    def fit(
        self,
        examples: Sequence[Example],
        settings: SettingsT,
        context: Context,
        earlier: ModelT | None,
    ) -> ModelT:
        """Learn from annotated images, or make a first guess from none.

        A slow fit may start from the `earlier` model.
        """

    @abstractmethod
    def survey(self, image: Image, model: ModelT, settings: SettingsT, context: Context) -> SurveyT:
        """Find what depends on the whole image, such as its white level."""

    @abstractmethod
    def halo(self, survey: SurveyT) -> int:
        """Return how many pixels around a block can affect the objects in it."""

    @abstractmethod
    def run(
        self,
        block: Example,
        model: ModelT,
        survey: SurveyT,
        settings: SettingsT,
        context: Context,
    ) -> Result:
        """Find and measure the objects in a block of the image. A small image is one block."""

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Add up the objects that count, of an image or a region."""
        return {"count": len(objects)}

    def headline(self, summary: Summary, /) -> str:
        """Say a summary in one line."""
        return f"{summary['count']:,} found"

    def classes(self, objects: pd.DataFrame) -> list[str]:
        """Return each object's key among the `colours`."""
        if "class" in objects:
            return objects["class"].tolist()
        return [next(iter(self.class_colours))] * len(objects)

    def plot(self, axes: "Axes", objects: pd.DataFrame, cutoffs: Mapping[str, float]) -> None:  # noqa: ARG002
        """Draw the objects that count along the axis of the cut-offs; or their first measure."""
        first = objects.columns[list(objects).index("excluded") + 1]
        axes.hist(objects[first], 30)
        axes.set(xlabel=first, ylabel="Objects")

    def describe(self, tables: Tables, /) -> str:
        """Say in one line what a result adds up to, and how many of its objects do not count."""
        objects = tables["objects"]
        counting = counted(objects)
        line, excluded = self.headline(self.summarise(counting)), len(objects) - len(counting)
        return f"{line}; {excluded:,} excluded" if excluded else line

    def colours(self, objects: pd.DataFrame) -> Mapping[str, str]:  # noqa: ARG002
        """Return the colours of the classes, of those in a table at least."""
        return self.class_colours

    def labels_of(self, result: Result) -> IntArray:
        """Return the objects as a label image."""
        return result.layers["labels"]

    def has_learnt(self, model: ModelT) -> bool:  # noqa: ARG002
        """Say whether marks have had their effect. Those for a network wait for its training."""
        return True

    def as_example(self, annotations: Annotations) -> Annotations:
        """Return what the annotations that are given to `fit` with an image mean there."""
        return annotations

    def survey_sample(
        self, sample: Image, model: ModelT, settings: SettingsT, context: Context
    ) -> SurveyT:
        """Survey tiles that stand for a large image. Fix all that blocks would each estimate."""
        return self.survey(sample, model, settings, context)

    def grid(self, survey: SurveyT, shape: tuple[int, ...]) -> Sequence[int]:  # noqa: ARG002
        """Return the grid onto which an image is resampled. Blocks are cut along its lines."""
        return shape

    def incomparable(self, model: ModelT, settings: SettingsT) -> Mapping[str, str]:  # noqa: ARG002
        """Return the tables whose numbers depend on cut-offs of each image's own, and why."""
        return {}

    def greyed(self, objects: pd.DataFrame) -> "pd.Series[bool]":
        """Say which objects are drawn in grey, and not in the colour of their class."""
        return objects["excluded"] != ""

    def conclude(self, result: Result, example: Example) -> Result:  # noqa: ARG002
        """Add what depends on which objects count, once regions have had their say."""
        return result

    def pool(self, tables: Tables, /) -> Summary:
        """Add up the tables of several images, for the report."""
        return self.summarise(counted(tables["objects"]))

    def progress_of(self, model: ModelT, settings: SettingsT) -> str:  # noqa: ARG002
        """Say in one line how well a model has learnt, if that is known."""
        return ""

    def mark(self, kind: str) -> Mark | None:
        """Return what a click of some class is, or None if the method knows no such class."""
        return self.clicks.get(kind)

    def chart(self, title: str, result: Result, axes: "Axes") -> None:
        """Draw one of `charts`."""

    def brightness(self, result: Result) -> Array | None:  # noqa: ARG002
        """Return the image by which a continuous layer is weighted when it is shown."""
        return None

    def replicas(self, result: Result, settings: SettingsT, context: Context) -> list[IntArray]:  # noqa: ARG002
        """Return other solutions of the same problem, whose agreement shows a stable setting."""
        return []

    def cutoffs(self, model: ModelT, settings: SettingsT) -> dict[str, float]:  # noqa: ARG002
        """Return the cut-offs in force, by the name of the setting that moves each."""
        return {}

    def teaching_part(self, annotations: Annotations) -> Annotations:
        """Return the annotations that `fit` reads; the others only correct their own image."""
        return annotations

    def pin(self, click: Click, result: Result) -> Click:  # noqa: ARG002
        """Restate a new click so that it keeps its meaning when the result that it saw changes."""
        return click


AnyMethod = Method[Any, Any, Any]
