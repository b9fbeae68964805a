"""Paint a few strokes on one image; get per-cell numbers for the whole experiment."""

from importlib import import_module
from typing import TYPE_CHECKING

from cellwright.errors import CellwrightError, InputError, UsageError

if TYPE_CHECKING:
    from cellwright.core.recipe import Recipe
    from cellwright.study.api import fit, load_recipe, run, save_recipe
    from cellwright.study.demo import demo
    from cellwright.study.finished import compare, exclude, export
    from cellwright.study.results import Results
    from cellwright.study.sweep_folder import sweep

__version__ = "0.1.0"
__all__ = [
    "CellwrightError",
    "InputError",
    "Recipe",
    "Results",
    "UsageError",
    "compare",
    "demo",
    "exclude",
    "export",
    "fit",
    "load_recipe",
    "run",
    "save_recipe",
    "sweep",
]

_HOMES = {
    "Recipe": "core.recipe",
    "Results": "study.results",
    **dict.fromkeys(("compare", "exclude", "export"), "study.finished"),
    "demo": "study.demo",
    "sweep": "study.sweep_folder",
}


def __getattr__(name: str) -> object:
    """Load the verbs on first use, so that importing the package costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'study.api')}"), name)


def __dir__() -> list[str]:
    return __all__
