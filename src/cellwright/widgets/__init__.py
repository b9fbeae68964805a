"""The napari side: the only place that imports napari or Qt."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellwright.widgets.shell import MethodWidget


def widget_of(method: str, viewer: Any) -> "MethodWidget":
    """Return a new widget of a method: the class that is named after it, in its own module."""
    module = import_module(f"{__name__}.{method}")
    widget: MethodWidget = getattr(module, f"{method.title()}Widget")(viewer)
    return widget
