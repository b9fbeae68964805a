"""Where a batch's work is done: in this process, by workers on this computer, or on a cluster."""

import itertools
import json
import logging
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import psutil

from cellwright.core.context import Context, ignore
from cellwright.errors import UsageError, first_line

Shared = TypeVar("Shared")
Given = TypeVar("Given", covariant=True)  # noqa: PLC0105
Item = TypeVar("Item")
Answer = TypeVar("Answer")

WORKER_BYTES = 600 << 20  # What a worker holds before it reads any image.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_TLS = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")


@dataclass(frozen=True)
class Crashed:
    """Stands for the answer of a task that took its worker down."""


class Workers(Protocol[Given]):
    """Apply a function to what all tasks share, an item and a context, for each of some items."""

    def each(
        self, work: Callable[[Given, Item, Context], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[int, Answer | Crashed]]:
        """Yield each item's place and its answer, as they come."""


@dataclass(frozen=True)
class Here(Generic[Shared]):
    """One process, the caller's, with all its threads."""

    shared: Shared
    context: Context

    def each(
        self, work: Callable[[Shared, Item, Context], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[int, Answer | Crashed]]:
        """Do the items in order."""
        for index, item in enumerate(items):
            self.context.checkpoint()
            yield index, work(self.shared, item, self.context)
            self.context.cache.prune()


class Cluster(Generic[Shared]):
    """Dask's workers. No more tasks are out than they have the threads and the memory for."""

    def __init__(
        self, client: Any, shared: Shared, need: int, context: Context, tend: Callable[[], None]
    ) -> None:
        self._client, self._need, self._context, self._tend = client, need, context, tend
        # As a task's result, and not scattered, it outlives the worker that holds it.
        self._shared = client.submit(pickle.loads, pickle.dumps(shared), pure=False)

    def each(
        self, work: Callable[[Shared, Item, Context], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[int, Answer | Crashed]]:
        """Try again alone what Dask blames for a crash: it may only have waited its turn there."""
        suspects = []
        for index, answer in self._hand_out(work, enumerate(items)):
            if isinstance(answer, Crashed):
                suspects.append((index, items[index]))
            else:
                yield index, answer
        for suspect in suspects:
            yield from self._hand_out(work, iter([suspect]))

    def _hand_out(
        self, work: Callable[[Shared, Item, Context], Answer], waiting: Iterator[tuple[int, Item]]
    ) -> Iterator[tuple[int, Answer | Crashed]]:
        from distributed import KilledWorker  # noqa: PLC0415  Slow to load.

        done = queue.SimpleQueue[Any]()
        out: dict[Any, int] = {}
        try:
            while True:
                for index, item in itertools.islice(waiting, max(self._room() - len(out), 0)):
                    future = self._client.submit(_alone, work, self._shared, item, pure=False)
                    out[future] = index
                    future.add_done_callback(done.put)
                if not out:
                    return
                self._context.checkpoint()
                self._tend()
                try:
                    future = done.get(timeout=0.2)
                except queue.Empty:
                    continue
                try:
                    answer = future.result(timeout=2)
                except KilledWorker:
                    answer = Crashed()
                except TimeoutError:  # Its worker died with the answer, and must be replaced.
                    done.put(future)
                    continue
                yield out.pop(future), answer
        finally:
            self._client.cancel(list(out))

    def _room(self) -> int:
        """Count the tasks that can run at once. A worker of one thread gets one to follow."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        fitting = (
            (each["nthreads"], (each["memory_limit"] or 1 << 60) // max(self._need, 1))
            for each in workers
        )
        return max(
            int(
                sum(2 if threads == 1 else max(min(threads, room), 1) for threads, room in fitting)
            ),
            1,
        )


def local_count(wanted: int | None, need: int, tasks: int, context: Context) -> int:
    """Return how many workers this computer has the cores, the memory and the work for."""
    room = int(0.85 * psutil.virtual_memory().available) // (WORKER_BYTES + need)
    return max(min(wanted or context.threads, room, tasks), 1)


@contextmanager
def remote(address: str, shared: Shared, need: int, context: Context) -> Iterator[Workers[Shared]]:
    """Use a scheduler that is running. Its workers must see the same files under the same paths."""
    from distributed import Client  # noqa: PLC0415  Slow to load.

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address} ({first_line(error)}). Check the address."
        ) from error
    with client:
        yield Cluster(client, shared, need, context, ignore)


@contextmanager
def local(count: int, shared: Shared, context: Context) -> Iterator[Workers[Shared]]:
    """Start workers here, behind a scheduler that only they can talk to, and replace any that die.

    They are plain programs, since multiprocessing would run the user's script again in each.
    """
    with ExitStack() as stack:
        processes = [_start_worker() for _ in range(count)]  # They load while the scheduler does.
        stack.callback(_stop, processes)

        import dask  # noqa: PLC0415  Slow to load.
        from distributed import Client, LocalCluster, Security  # noqa: PLC0415

        # One more try tells a file that crashes its worker from a worker that was just lost.
        stack.enter_context(dask.config.set({"distributed.scheduler.allowed-failures": 1}))
        security = Security.temporary()
        options = {"host": "127.0.0.1", "protocol": "tls://", "security": security}
        quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
        no_pages = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
        cluster = LocalCluster(
            n_workers=0, processes=False, scheduler_kwargs=no_pages, **options, **quiet
        )
        stack.enter_context(cluster)
        cluster.sync(_stop_http, cluster.scheduler)
        client = stack.enter_context(Client(cluster, security=security, set_as_default=False))
        stack.callback(_stop, processes)
        keys = {name: getattr(security, name) for name in _TLS}
        invitation = json.dumps([os.getpid(), cluster.scheduler_address, keys]).encode() + b"\n"
        told: set[int] = set()
        deaths = itertools.count(1)

        def tend() -> None:
            for place, process in enumerate(processes):
                if process.poll() is not None:
                    if process.returncode == 1 and next(deaths) > 3 * count:
                        raise UsageError("The workers fail as they start. Run with --workers 1.")
                    _stop([process])
                    processes[place] = _start_worker()
                if processes[place].pid not in told and (pipe := processes[place].stdin):
                    told.add(processes[place].pid)
                    pipe.write(invitation)

        yield Cluster(client, shared, 0, context, tend)


def _start_worker() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", "cellwright.study.worker"]
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.Popen(command, 0, stdin=subprocess.PIPE, env=os.environ | _ONE_THREAD | paths)


def _stop(processes: Sequence["subprocess.Popen[bytes]"]) -> None:
    for process in processes:
        with process:
            process.kill()


async def _stop_http(scheduler: Any) -> None:
    scheduler.http_server.stop()


def _alone(work: Callable[[Shared, Item, Context], Answer], shared: Shared, item: Item) -> Answer:
    from threadpoolctl import threadpool_limits  # noqa: PLC0415  Only workers need it.

    with threadpool_limits(1):
        return work(shared, item, Context(threads=1))
