"""The results of stages, kept within a number of bytes."""

import dataclasses
import itertools
import weakref
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import psutil

T = TypeVar("T")
_SPARE = 4


@dataclasses.dataclass(frozen=True)
class _Token:
    """Stands for one object for as long as it lives. Unlike its id, it is never reused."""

    serial: int


class _Entry(NamedTuple):
    function: Hashable
    value: Any
    inputs: set[_Token]


class Cache:
    """Remembers what pure functions returned, for one thread.

    Settings are compared by value. Arrays, tables and images are compared by identity: the
    cache returns the same object for the same key, so identity stands for all that lies upstream,
    and no pixel is ever hashed. An entry goes when one of its inputs does, or when it is the
    least recently used and room is needed.
    """

    def __init__(self, limit: int | None = None) -> None:
        """Hold up to `limit` bytes: by default a fifth of the memory, and at least 1 GiB."""
        self.limit = limit or max(psutil.virtual_memory().total // 5, 1 << 30)
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._tokens: dict[int, _Token] = {}
        self._serials = itertools.count()
        self._dead: deque[_Token] = deque()
        self._used: set[Hashable] = set()

    @property
    def size(self) -> int:
        """The bytes held. What several entries share counts once."""
        seen: set[int] = set()
        return sum(_size(entry.value, seen) for entry in self._entries.values())

    def get(self, call: tuple[object, ...], compute: Callable[[], T]) -> T:
        """Return the value that belongs to a function and its arguments."""
        self._drop_orphans()
        inputs: set[_Token] = set()
        key = self._key(call, inputs)
        self._used.add(key)
        if key in self._entries:
            self._entries.move_to_end(key)
            known: T = self._entries[key].value
            return known
        value = compute()
        self._entries[key] = _Entry(call[0], value, inputs)
        while self._entries and self.size > self.limit:  # Measured anew: a kept graph grows.
            self._entries.popitem(last=False)
        return value

    def prune(self) -> None:
        """Of what was not asked for since the last call, keep each function's latest few."""
        unused: Counter[Hashable] = Counter()
        for key in [key for key in reversed(self._entries) if key not in self._used]:
            unused[function := self._entries[key].function] += 1
            if unused[function] > _SPARE:
                del self._entries[key]
        self._used = set()

    def _key(self, value: object, inputs: set[_Token]) -> Hashable:
        if isinstance(value, tuple):
            return tuple(self._key(item, inputs) for item in value)
        if value is None or type(value).__hash__ not in (None, object.__hash__):
            return value
        if id(value) not in self._tokens:
            self._tokens[id(value)] = _Token(next(self._serials))
            weakref.finalize(value, _bury, self._tokens, self._dead, id(value))
        inputs.add(self._tokens[id(value)])
        return self._tokens[id(value)]

    def _drop_orphans(self) -> None:
        # Dropping an entry frees its value, which orphans the entries downstream in turn.
        while self._dead:
            token = self._dead.popleft()
            for key in [key for key, entry in self._entries.items() if token in entry.inputs]:
                del self._entries[key]


def _bury(tokens: dict[int, _Token], dead: deque[_Token], identity: int) -> None:
    """Note that an object is gone. The collector may call this on any thread, at any time."""
    dead.append(tokens.pop(identity))


def _size(value: object, seen: set[int]) -> int:
    if isinstance(value, float | int | str | None) or id(value) in seen:
        return 0
    seen.add(id(value))
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, pd.DataFrame):
        return 8 * value.size
    parts = vars(value) if dataclasses.is_dataclass(value) else value
    if isinstance(parts, Mapping):
        parts = tuple(parts.values())
    return sum(_size(part, seen) for part in parts) if isinstance(parts, tuple | list) else 64
