"""Sharing work among threads. The parts never depend on their number, so neither do results."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import TypeVar

import numpy as np

from cellwright.arrays import Array

T = TypeVar("T")
R = TypeVar("R")
_CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def spread(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """Map a function that releases the GIL over some items. It can stop between any two."""
    items, check = list(items), _CHECK.get()

    def checked(item: T) -> R:
        check()
        return function(item)

    if min(threads, len(items)) < 2:
        return list(map(checked, items))
    return list(_pool(threads, os.getpid()).map(checked, items))


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Yield some items, while another thread makes the next.

    Examples
    --------
    >>> list(one_ahead(iter([1, None, 3])))
    [1, None, 3]
    """

    def fetch() -> list[T]:
        return list(islice(items, 1))

    with ThreadPoolExecutor(1, "cellwright-ahead") as pool:
        coming = pool.submit(fetch)
        while ready := coming.result():
            coming = pool.submit(fetch)
            yield from ready


@contextmanager
def stopping_at(check: Callable[[], None]) -> Iterator[None]:
    """Let all that this thread spreads call `check`, which may raise, before each part."""
    token = _CHECK.set(check)
    try:
        yield
    finally:
        _CHECK.reset(token)


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keep the threads, but not across a fork. So work that is spread must not spread again."""
    return ThreadPoolExecutor(threads, "cellwright-share")


def spans(length: int, longest: int) -> list[tuple[int, int]]:
    """Cut a range into equal parts.

    Examples
    --------
    >>> spans(10, 4)
    [(0, 3), (3, 6), (6, 10)]
    """
    count = -(-length // max(longest, 1))
    return [(length * n // count, length * (n + 1) // count) for n in range(count)]


def slabs(shape: Sequence[int], voxels: int = 1 << 18) -> list[tuple[int, int]]:
    """Cut the first axis into parts of about so many voxels."""
    return spans(shape[0], voxels // int(np.prod(shape[1:])))


def as_volume(array: Array, dtype: type | None = None) -> Array:
    """Return a plane as a stack of one, so that one kernel serves 2D and 3D."""
    return np.ascontiguousarray(array, dtype).reshape((1,) * (3 - array.ndim) + array.shape)
