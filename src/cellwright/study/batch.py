"""One recipe over many inputs. A bad input fails alone, and a run goes on where it stopped."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cellwright.core.context import Context, ignore
from cellwright.core.image import MOST_PIXELS
from cellwright.core.recipe import Recipe
from cellwright.errors import UsageError
from cellwright.io.folder import OutputFolder, shared
from cellwright.io.records import Record
from cellwright.io.sheets import Samples
from cellwright.study import workers
from cellwright.study.inputs import Input
from cellwright.study.publishing import publish
from cellwright.study.results import Results
from cellwright.study.task import Done, Layers, Task, analyse_input

_FEW, _SMALL = (
    12,
    40 << 20,
)  # So many files, of so many bytes in all, are done before workers start.
_BYTES_A_PIXEL = 90  # The most that any method holds at once.
_BLOCKWISE_BYTES = 3 << 30


@dataclass(frozen=True)
class Options:
    """How a batch is run. None of this changes which objects there are.

    Attributes
    ----------
    workers : int, optional
        How many images are analysed at once on this computer; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to use instead.
    block : int, optional
        Analyse in blocks of this many pixels a side, as the largest images always are.
    """

    output: Path | None = None
    overwrite: bool = False
    samples: Samples = field(default_factory=dict)
    workers: int | None = None
    scheduler: str | None = None
    block: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"workers must be 1 or more, not {self.workers}.")
        if self.block is not None and self.block < 64:
            raise UsageError(f"A block must have 64 pixels a side or more, not {self.block}.")


@dataclass(frozen=True)
class News:
    """A record that is ready; how many inputs are, of how many; and the seconds left, if known."""

    record: Record
    done: int
    total: int
    left: float | None
    reused: bool = False

    def progress(self) -> str:
        """Say how far the batch is."""
        if self.left is None or self.done == self.total:
            return f"{self.done} of {self.total}"
        rest = f"{self.left:.0f} s" if self.left < 90 else f"{self.left / 60:.0f} min"
        return f"{self.done} of {self.total}, {rest} left"


def run_batch(
    recipe: Recipe,
    inputs: Sequence[Input],
    options: Options,
    context: Context,
    on_news: Callable[[News], None] = ignore,
) -> Results:
    """Analyse what is not done yet and, given a folder, write each result as it comes."""
    folder = OutputFolder(options.output.resolve(), recipe.method) if options.output else None
    taught = {each.image.fingerprint: each.annotations for each in recipe.examples or ()}
    task = Task(shared(recipe), taught, folder, options.block)
    with ExitStack() as stack:
        died = stack.enter_context(folder.held()) if folder else False
        if folder:
            folder.claim(recipe, overwrite=options.overwrite)
        if folder and options.samples:
            others = {k: v for k, v in folder.samples().items() if k not in options.samples}
            folder.keep_samples({**options.samples, **others})
        ready = _reusable(task, inputs)
        for done, records in enumerate(ready.values(), 1):
            for record in records:
                on_news(News(record, done, len(inputs), None, reused=True))
        todo = [index for index in range(len(inputs)) if index not in ready]
        items = [inputs[index].anchored() for index in todo]
        crew = stack.enter_context(_workers(task, items, options, died, context))
        layers: Layers = {}
        starts = []
        context.report("analyse", len(ready) / len(inputs))
        for place, answer in crew.each(analyse_input, items):
            done_with = answer if isinstance(answer, Done) else _crashed(task, items[place])
            ready[todo[place]] = done_with.records
            layers |= done_with.layers
            starts.append(time.monotonic())  # The first has waited for imports, and does not count.
            left = (
                (starts[-1] - starts[0]) / (len(starts) - 1) * (len(inputs) - len(ready))
                if starts[2:]
                else None
            )
            for record in done_with.records:
                on_news(news := News(record, len(ready), len(inputs), left))
                context.report(news.progress(), len(ready) / len(inputs))
        comparison = publish(folder, recipe, context, crew) if folder else None
    records = [record for _, own in sorted(ready.items()) for record in own]
    return Results(
        recipe, records, folder.samples() if folder else options.samples, folder, layers, comparison
    )


def _reusable(task: Task, inputs: Sequence[Input]) -> dict[int, list[Record]]:
    """Return the records of the inputs that are done, and have not changed since."""
    if not task.folder:
        return {}
    stored = defaultdict(list)
    for head in task.folder.heads():
        stored[head.image].append(head)
    ready = {}
    for index, each in enumerate(inputs):
        heads = stored[each.name]
        whole = heads and all(len(heads) == head.scenes and head.signature for head in heads)
        if whole and all(
            h.signature == task.signature(each, h.stem) and task.folder.has_layers(h.stem)
            for h in heads
        ):
            ready[index] = heads
    return ready


@contextmanager
def _workers(
    task: Task, items: Sequence[Input], options: Options, died: bool, context: Context
) -> Iterator[workers.Workers[Task]]:
    """Choose where to work. After a run that died, a file may be to blame, so it is not here."""
    files = [each.source for each in items if isinstance(each.source, Path)]
    sizes = [path.stat().st_size for path in files]
    quick = len(items) == 1 or (len(items) <= _FEW and sum(sizes) < _SMALL)
    if options.scheduler and items:
        crew = workers.remote(options.scheduler, task, _need(task, items), context)
    elif not files or (not died and (options.workers == 1 or (quick and not options.workers))):
        yield workers.Here(task, replace(context, threads=options.workers or context.threads))
        return
    else:
        count = workers.local_count(options.workers, _need(task, items), len(items), context)
        crew = workers.local(count, task, context)
    with crew as started:
        yield started


def _need(task: Task, items: Sequence[Input]) -> int:
    """Estimate the bytes that the largest input takes to analyse, without opening any."""
    sizes = [each.pixel_count() for each in items]
    return max(
        _BLOCKWISE_BYTES if n > MOST_PIXELS or task.block else _BYTES_A_PIXEL * n for n in sizes
    )


def _crashed(task: Task, each: Input) -> Done:
    reason = (
        f"{each.name} crashes the process that analyses it, each time. It may be damaged, or "
        "need more memory than there is; try --block 2048."
    )
    return Done([task.failure(each, reason)])
