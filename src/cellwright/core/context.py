"""What every call carries along: the cache, progress, cancellation, the seed, the threads."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from cellwright.algorithms.threads import stopping_at
from cellwright.arrays import Array
from cellwright.core.cache import Cache
from cellwright.errors import Cancelled

P = ParamSpec("P")
T = TypeVar("T")

# A cluster's job may use only some of its computer's cores.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ignore(*_news: object) -> None:
    """Do nothing: the listener of a context that nobody watches."""


@dataclass(frozen=True, eq=False)
class Context:
    """The surroundings of a fit or a run.

    Attributes
    ----------
    thorough : bool
        Whether to make measurements that no summary needs. A sweep does without.
    patient : bool
        Whether a fit may train a network. A live update keeps the one that there is.
    on_progress : callable
        Told what is being done and, where it is known, what share of it is done.
    on_layer : callable
        Handed a result layer, by name, as soon as it is ready.
    on_training : callable
        Told how a training goes, and handed the best model so far, or None if that is unchanged.
    """

    cache: Cache = field(default_factory=Cache)
    seed: int = 0
    threads: int = CORES
    thorough: bool = True
    patient: bool = True
    cancelled: threading.Event = field(default_factory=threading.Event)
    on_progress: Callable[[str, float | None], None] = ignore
    on_layer: Callable[[str, Array], None] = ignore
    on_training: Callable[[Any, Any], None] = ignore

    def checkpoint(self) -> None:
        """Stop here if the work was cancelled. Long loops call this."""
        if self.cancelled.is_set():
            raise Cancelled

    def report(self, activity: str, done: float | None = None) -> None:
        """Report progress, and stop here if the work was cancelled."""
        self.checkpoint()
        self.on_progress(activity, done)

    def step(self, stage: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a stage, or recall its result.

        A stage is a pure function. Its arguments declare all that it reads: what earlier stages
        returned, and single settings. It may be handed the context, which is not part of the key.
        """

        def compute() -> T:
            self.report(stage.__name__.strip("_").replace("_", " "))
            with stopping_at(self.checkpoint):
                return stage(*args, **kwargs)

        inputs = tuple(value for value in args if value is not self)
        return self.cache.get((stage, self.seed, inputs, *kwargs.items()), compute)
