from dataclasses import replace

import numpy as np
import pytest

from cellwright.algorithms.threads import spread
from cellwright.core.annotations import Annotations, Click
from cellwright.core.cache import Cache
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.errors import Cancelled
from cellwright.study import pipeline


def scale(array, *, by):
    return array * by


def test_a_stage_is_redone_only_for_other_inputs():
    context, source = Context(), np.ones(5)
    first = context.step(scale, source, by=2)
    assert context.step(scale, source, by=2) is first
    assert context.step(scale, source, by=3)[0] == 3
    assert context.step(scale, source.copy(), by=2) is not first


def test_a_new_array_at_a_dead_ones_address_is_not_mistaken_for_it():
    context = Context()
    assert [context.step(scale, np.full(3, n), by=1)[0] for n in range(50)] == list(range(50))


def test_the_cache_stays_within_its_limit_and_frees_what_cannot_be_asked_again():
    context, source = Context(Cache(limit=25_000)), np.ones(1000)
    for by in range(9):
        context.step(scale, context.step(scale, source, by=by), by=2)
        assert 0 < context.cache.size <= 25_000
    del source
    context.step(np.zeros, 1)
    assert context.cache.size == 8


def test_cancelling_stops_at_the_next_stage():
    context = Context()
    context.cancelled.set()
    with pytest.raises(Cancelled):
        context.step(scale, np.ones(1), by=2)


@pytest.mark.parametrize(
    ("changes", "clicks", "expected"),
    [
        ({"cutoff_1": 0.5}, (), set()),
        ({}, (Click((50, 50), "flip"),), set()),
        ({"mu": 20}, (), {"GraphCut", "cut stain", "measure cells"}),
        ({"reach": "9px"}, (), {"tessellate", "measure cells"}),
    ],
)
def test_only_the_stages_that_a_change_affects_are_redone(recipe, ki67, changes, clicks, expected):
    done, image = set(), ki67.image()
    context = Context(on_progress=lambda activity, _: done.add(activity))
    pipeline.analyse(recipe, Example(image, Annotations()), context)
    done.clear()
    changed = replace(recipe, settings=recipe.settings.changed(changes))
    pipeline.analyse(changed, Example(image, Annotations(clicks=clicks)), context)
    assert done == expected


def test_a_stage_stops_between_the_parts_that_it_spreads():
    context, done = Context(), []

    def part(number):
        done.append(number)
        context.cancelled.set()

    with pytest.raises(Cancelled):
        context.step(lambda: spread(part, range(100), 2))
    assert len(done) <= 2


def test_pruning_keeps_what_is_in_use_and_a_few_to_spare():
    context, calls = Context(), []

    def stage(number):
        calls.append(number)

    for number in range(20):
        context.step(stage, 0), context.step(stage, number)
        context.cache.prune()
    calls.clear()
    for number in (0, 19, 15, 14):
        context.step(stage, number)
    assert calls == [14]
