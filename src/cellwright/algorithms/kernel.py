"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])
Scalar = Any
"""A number whose width matters to a kernel's speed, such as a float32. numba infers it."""

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp"}}


def kernel(function: Function) -> Function:
    """Compile a function on first use, cache it on disk, and let it run without the GIL.

    Kernels are never ``parallel``: numba's fallback threading layer aborts the process when
    two threads enter it. NaN and infinity keep their meaning; sums may be reordered.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's can be written.
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops can be vectorised."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
