"""The methods, each composed from `cellwright.algorithms` in the shape of `core.method`."""

from importlib import import_module

from cellwright.core.method import AnyMethod
from cellwright.errors import UsageError

NAMES = ("stain", "membrane", "flim", "fish", "coloc")


def method_named(name: str) -> AnyMethod:
    """Import a method. Each is loaded only when it is used, as some bring heavy libraries."""
    if name not in NAMES:
        raise UsageError(f'There is no method "{name}". Choose from: {", ".join(NAMES)}.')
    method: AnyMethod = import_module(f"{__name__}.{name}").METHOD
    return method
