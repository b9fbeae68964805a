"""Work off the main thread, one job at a time."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from cellwright.arrays import Array
from cellwright.core.cache import Cache
from cellwright.core.context import Context, ignore
from cellwright.errors import Cancelled, CellwrightError, first_line


@dataclass(eq=False)
class Job:
    """Work for the thread, and what the main thread does with its outcome.

    A `live` job gives way to the next live one. Others, such as saving, stop only when cancelled.
    Only a job that listens `on_training` may train a network.
    """

    work: Callable[[Context], Any]
    on_done: Callable[[Any], None]
    on_error: Callable[[CellwrightError], None]
    on_layer: Callable[[str, Array], None] = ignore
    live: bool = True
    on_training: Callable[[Any, Any], None] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)


class Runner(QObject):
    """Runs jobs in order on one thread, so that a late result never follows a newer one."""

    progressed = Signal(str, object)
    idle = Signal()
    _relayed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._cache, self._thread = Cache(), ThreadPoolExecutor(1, "cellwright")
        self._jobs: list[Job] = []
        self._relayed.connect(self._call, Qt.ConnectionType.QueuedConnection)
        QCoreApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        """Whether any job is running or waiting."""
        return bool(self._jobs)

    def warm_up(self, work: Callable[[], None]) -> None:
        """Do something before all jobs, such as compiling."""
        self._thread.submit(work)

    def submit(self, job: Job) -> None:
        """Queue a job."""
        for earlier in self._jobs:
            if earlier.live and job.live:
                earlier.cancelled.set()
        self._jobs.append(job)
        self._thread.submit(self._work, job)

    def cancel(self, *, live_only: bool = False) -> None:
        """Stop jobs at their next checkpoint, and drop whatever they still deliver."""
        for job in [job for job in self._jobs if job.live or not live_only]:
            job.cancelled.set()
            self._finish(job)

    def _work(self, job: Job) -> None:
        def relay(handler: Callable[..., None], *values: object) -> None:
            self._relayed.emit(lambda: handler(*values) if job in self._jobs else None)

        context = Context(
            self._cache,
            patient=job.on_training is not None,
            cancelled=job.cancelled,
            on_training=lambda *news: relay(job.on_training or ignore, *news),
            on_progress=lambda *progress: relay(self.progressed.emit, *progress),
            on_layer=lambda *layer: relay(job.on_layer, *layer),
        )
        try:
            context.checkpoint()
            relay(job.on_done, job.work(context))
            self._cache.prune()
        except Cancelled:
            pass
        except CellwrightError as error:
            relay(job.on_error, error)
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            message = f"Cellwright failed: {first_line(error)}. Your marks are kept."
            relay(job.on_error, CellwrightError(message))
        relay(self._finish, job)

    def _finish(self, job: Job) -> None:
        self._jobs.remove(job)
        if not self._jobs:
            self.idle.emit()

    def _call(self, function: Callable[[], None]) -> None:
        function()
