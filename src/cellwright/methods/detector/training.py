"""Training a detector on lessons, from scratch or from earlier weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from cellwright.algorithms.threads import one_ahead
from cellwright.core.context import Context
from cellwright.errors import InputError
from cellwright.methods.detector import checking, networks
from cellwright.methods.detector.crops import Cropper
from cellwright.methods.detector.inference import sight
from cellwright.methods.detector.lessons import Lesson, hold_back
from cellwright.methods.detector.losses import Targets, fcos_loss, targets_of
from cellwright.methods.detector.model import Design, Detector, Plan, Record
from cellwright.methods.detector.networks import Network

_STEPS_IN_AN_EPOCH = 60
_RESUMED = 0.18  # Training on takes this share of the steps.
_HOLDING_BACK = 0.6  # After this share of the steps, all clicks teach.
_CHECKS = (0.05, 0.15, 0.3, 0.45, _HOLDING_BACK, 0.8)


def train(
    lessons: Sequence[Lesson],
    design: Design,
    earlier: Detector | None,
    context: Context,
    on_news: Callable[[Record, Detector | None], None],
    *,
    overlays: bool,
    device: str,
) -> Detector:
    """Train, checking now and then on clicks that are held back until the last steps.

    `on_news` is told how it goes, and handed the best detector so far whenever that changes.
    """
    # The small network's steps are so short that threads which must share a core stall each other.
    torch.set_num_threads(context.threads if design.plan.backbone else max(context.threads // 2, 1))
    plan, where = design.plan, networks.choose_device(device)
    design = replace(design, architecture=networks.architecture_of(plan.backbone))
    resumed = earlier if earlier and earlier.design == design else None
    with torch.random.fork_rng([]):
        torch.manual_seed(plan.seed)
        network = networks.restore(resumed) if resumed else networks.build(design, pretrained=True)
        trainer = _Trainer(network.to(where), hold_back(lessons), design, context, bool(resumed))
        return trainer.run(on_news, overlays)


class _Trainer:
    def __init__(
        self,
        network: Network,
        lessons: list[Lesson],
        design: Design,
        context: Context,
        resumed: bool,
    ) -> None:
        self._network, self._lessons, self._design, self._context = (
            network,
            lessons,
            design,
            context,
        )
        aside = sum(
            int((e.lie_in(e.held_back, e.places) & e.labels.any(axis=1)).sum()) for e in lessons
        )
        self._record = Record(held_back=aside, resumed=resumed)
        self._device = next(network.parameters()).device

    def run(self, on_news: Callable[[Record, Detector | None], None], overlays: bool) -> Detector:
        plan, network, resumed = self._design.plan, self._network, self._record.resumed
        steps = max(round(plan.epochs * self._epoch() * (_RESUMED if resumed else 1)), 5)
        optimiser, rate = _optimiser(network, plan, resumed)
        scaler = torch.amp.GradScaler(enabled=self._device.type == "cuda")
        checks = {round(share * steps) for share in (_CHECKS[-2:-1] if resumed else _CHECKS)}
        recent = []
        for step, (signal, targets) in enumerate(one_ahead(self._batches(steps, overlays)), 1):
            self._context.checkpoint()
            for group in optimiser.param_groups:
                group["lr"] = rate(step / steps)
            with networks.mixed_precision(self._device):
                answers = network.train()(signal)
            loss = fcos_loss(answers, targets)
            optimiser.zero_grad()
            scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
            scaler.step(optimiser)
            scaler.update()
            recent.append(loss.item())
            if step % max(steps // 50, 1) == 0:
                self._note_loss(step / steps, recent)
                on_news(self._record, None)
            if step in checks and (best := self._check(step, steps)):
                on_news(self._record, best)
        self._record = replace(self._record, finished=True)
        return self._check(steps, steps) or self._fail()

    def _batches(self, steps: int, overlays: bool) -> Iterator[tuple[torch.Tensor, Targets]]:
        design, held = self._design, round(_HOLDING_BACK * steps)
        rng = np.random.default_rng([design.plan.seed, self._record.resumed])
        for holding_back, count in ((True, held), (False, steps - held)):
            cropper = Cropper(self._lessons, design, holding_back=holding_back, overlays=overlays)
            for _ in range(count):
                batch = cropper.draw(8 if design.plan.backbone else 16, rng).to(self._device)
                yield batch.signal, targets_of(batch, self._network.strides, design)

    def _epoch(self) -> int:
        """Return the steps of an epoch. As published, its crops cover what is clicked once."""
        plan = self._design.plan
        if not plan.backbone:
            return _STEPS_IN_AN_EPOCH
        area = sum(int(each.known(holding_back=False).sum()) for each in self._lessons)
        return max(math.ceil(area / plan.crop**2 / 8), 12)

    def _note_loss(self, done: float, recent: list[float]) -> None:
        if not math.isfinite(loss := float(np.mean(recent))):
            self._fail()
        recent.clear()
        self._record = replace(self._record, losses=(*self._record.losses, (done, loss)))
        self._context.report("train", done)

    def _check(self, step: int, steps: int) -> Detector | None:
        """Set the thresholds; return the detector unless an earlier one did better."""
        lessons, record = self._lessons, self._record
        seen = [
            sight(each.field, self._network.eval(), self._design, self._context) for each in lessons
        ]
        holding = bool(record.held_back) and step <= round(_HOLDING_BACK * steps)
        areas = [each.known(holding_back=holding).max(axis=0) for each in lessons]
        thresholds = checking.check(lessons, seen, areas).thresholds()
        if holding:
            f1 = checking.check(lessons, seen, [each.held_back for each in lessons]).f1(thresholds)
            scores = (*record.f1s, (step / steps, f1))
            self._record = replace(
                record, f1s=scores, precisions=checking.precisions(lessons, seen)
            )
            if f1 < max(value for _, value in scores):
                return None
        weights = {n: w.cpu().numpy().copy() for n, w in self._network.state_dict().items()}
        return Detector(self._design, weights, thresholds, self._record)

    @staticmethod
    def _fail() -> Detector:
        raise InputError("Training diverged. Try another seed or backbone; the clicks are kept.")


def _optimiser(
    network: Network, plan: Plan, resumed: bool
) -> tuple[torch.optim.Optimizer, Callable[[float], float]]:
    """Return the optimiser, and its rate by the share of the steps that are done."""
    if plan.published:
        return (
            torch.optim.SGD(network.parameters(), 0.005, momentum=0.9, weight_decay=1e-4),
            lambda done: 0.005 * min(24 * done, 1) / 10 ** ((done > 16 / 24) + (done > 22 / 24)),
        )
    peak = (1e-3 if plan.backbone else 8e-3) * (0.5 if resumed else 1)
    return (
        torch.optim.AdamW(network.parameters(), peak, weight_decay=0.05, fused=True),
        lambda done: peak * min(10 * done, 1) * math.cos(math.pi / 2 * done) ** 2,
    )
