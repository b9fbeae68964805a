"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a function on first use, cache it on disk, and let it run without the GIL.

    Kernels are never ``parallel``: numba's fallback threading layer aborts the process when
    two threads enter it. NaN and infinity keep their meaning; sums may be reordered.
    """
    compile_ = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp"}
    )
    return cast(Function, compile_(function))
