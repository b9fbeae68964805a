from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cellwright
from cellwright import samples
from cellwright.algorithms.overlap import compare
from cellwright.core.annotations import Annotations, Click
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.methods import method_named
from cellwright.samples.packing import Packing
from cellwright.study import pipeline

METHOD = method_named("membrane")


class Desk:
    """Analyses one image again and again, as the widget does."""

    def __init__(self, pixels, diameter):
        self.image, self.context = Image(pixels[None]), Context()
        self.settings = METHOD.settings_type().changed({"diameter": diameter})

    def result(self, settings=(), **marks):
        example = Example(self.image, Annotations(**marks))
        self.recipe = pipeline.teach(
            METHOD, [example], self.settings.changed(dict(settings)), self.context
        )
        return pipeline.analyse(self.recipe, example, self.context)

    def labels(self, settings=(), **marks):
        return self.result(settings, **marks).layers["labels"]


@pytest.fixture(scope="module")
def desk(bricks):
    """Cells 1 and 2 look like one, as do 20 and 4 above it; cell 11 looks like two."""
    return Desk(bricks.image(fused=[(1, 2), (4, 20)], cut=[11]), "30px")


@pytest.fixture(scope="module")
def mending(bricks):
    centre = bricks.centre
    across = np.add(centre(11), [[0, 0, -7], [0, 0, 7]])
    return [(2, *across), (3, centre(1), centre(1)), (4, centre(2), centre(2))]


def f_measures(labels, bricks):
    return dict(enumerate(compare(labels, bricks.truth).best_for_true()[1], 1))


def wrong(labels, bricks):
    return [cell for cell, measure in f_measures(labels, bricks).items() if measure < 0.8]


def test_strokes_merge_and_split_and_leave_all_other_cells_alone(desk, bricks, mending):
    before = desk.labels()
    assert wrong(before, bricks) == [1, 2, 4, 11, 20]
    for count, left in ((1, [1, 2, 4, 20]), (3, [4, 20])):
        strokes = bricks.strokes(*mending[:count])
        after = desk.labels(strokes=strokes)
        assert wrong(after, bricks) == left
        untouched = ~np.isin(before, before[strokes > 0])
        np.testing.assert_array_equal(after[untouched], before[untouched])


def test_strokes_in_different_planes_split_a_cell_between_them(desk, bricks):
    dabs = [(cell, bricks.centre(cell), bricks.centre(cell)) for cell in (4, 20)]
    assert wrong(desk.labels(strokes=bricks.strokes(*dabs)), bricks) == [1, 2, 11]


def test_a_later_correction_keeps_the_labels_of_earlier_ones(desk, bricks, mending):
    earlier = desk.labels(strokes=bricks.strokes(*mending))
    dabs = [(cell + 10, bricks.centre(cell), bricks.centre(cell)) for cell in (4, 20)]
    later = desk.labels(strokes=bricks.strokes(*mending, *dabs))
    untouched = earlier != earlier[bricks.centre(4)]
    np.testing.assert_array_equal(later[untouched], earlier[untouched])


def test_a_stroke_that_overshoots_takes_only_what_it_covers(desk, bricks):
    z, y, x = bricks.centre(6)
    strokes = bricks.strokes((2, (z, y, x - 8), (z, y, x + 13)))
    before = desk.labels()
    expected = np.where(strokes > 0, before[z, y, x], before)
    assert (expected != before).any()
    np.testing.assert_array_equal(desk.labels(strokes=strokes), expected)


def test_the_outside_takes_a_cell_and_gives_one(desk, bricks):
    corner = (6, 8, 8)
    strokes = bricks.strokes((1, bricks.centre(6), bricks.centre(6)), (2, corner, corner))
    before, after = desk.labels(), desk.labels(strokes=strokes)
    assert not after[before == before[bricks.centre(6)]].any()
    gained = (after > 0) & (before == 0)
    assert set(after[gained]) == {after[corner]}
    assert 500 < gained.sum() < 3 * 24**3


@given(st.integers(0, 9999), st.booleans())
def test_any_strokes_bind(desk, seed, given_labels):
    rng, strokes = np.random.default_rng(seed), np.zeros(desk.image.shape, np.uint8)
    near = rng.integers(10, 60, 3)
    for value in rng.integers(1, 6, 6):
        corner, size = near + rng.integers(-10, 15, 3), rng.permutation([1, 3, rng.integers(1, 30)])
        strokes[tuple(map(slice, corner, corner + size))] = value
    result = desk.result(strokes=strokes, labels=desk.labels() if given_labels else None)
    labels, values = result.layers["labels"], np.unique(strokes[strokes > 0])
    cells = [np.unique(labels[strokes == value]).item() for value in values]
    assert len(set(cells)) == len(cells)
    assert [cell == 0 for cell in cells] == [value == 1 for value in values]
    assert (
        result.objects["label"].tolist() == np.flatnonzero(np.bincount(labels.ravel()))[1:].tolist()
    )


def test_one_value_on_distant_cells_is_obeyed_and_remarked_on(desk, bricks):
    dabs = [(2, bricks.centre(cell), bricks.centre(cell)) for cell in (6, 32)]
    assert (
        "Stroke 2 lies in cells that do not touch"
        in desk.result(strokes=bricks.strokes(*dabs)).remark
    )


def test_points_are_seeds(desk, bricks):
    clicks = tuple(Click(bricks.centre(cell), "") for cell in (1, 2, 2))
    assert wrong(desk.labels(clicks=clicks), bricks) == [4, 11, 20]


def test_the_latest_answer_holds_and_strokes_overrule_it(desk, bricks, mending):
    left, right = map(tuple, mending[0][1:])
    same, different = Click(left, "same", right), Click(left, "different", right)
    assert 11 not in wrong(desk.labels(clicks=(different, same)), bricks)
    changed_mind = desk.result(clicks=(same, different))
    assert 11 in wrong(changed_mind.layers["labels"], bricks)
    assert not changed_mind.remark
    overruled = desk.result(clicks=(different,), strokes=bricks.strokes(mending[0]))
    assert 11 not in wrong(overruled.layers["labels"], bricks)
    assert "1 of your answers cannot be followed" in overruled.remark


def test_another_tools_labels_are_proofread_alike(desk, bricks, mending):
    theirs = np.where(desk.labels() > 0, desk.labels().astype(np.uint32) * 3001, 0)
    np.testing.assert_array_equal(desk.labels(labels=theirs), theirs)
    strokes = bricks.strokes(*mending)
    mended = desk.labels(labels=theirs, strokes=strokes)
    assert wrong(mended, bricks) == [4, 20]
    untouched = ~np.isin(theirs, theirs[strokes > 0])
    np.testing.assert_array_equal(mended[untouched], theirs[untouched])


@pytest.mark.parametrize("settings", [{}, {"merging": 10}, {"diameter": "22px"}, {"detail": 18}])
def test_a_locked_cell_survives_settings_and_strokes(desk, bricks, settings):
    before = desk.labels()
    label = before[bricks.centre(6)]
    locked = np.where(before == label, before, 0)
    strokes = bricks.strokes((2, bricks.centre(6), bricks.centre(7)))
    result = desk.result(settings, locked=locked, strokes=strokes)
    np.testing.assert_array_equal(result.layers["labels"] == label, locked > 0)
    assert result.objects.query("locked")["label"].tolist() == [label]
    assert f"contradict the locked cell {label}" in result.remark
    if not settings:
        np.testing.assert_array_equal(result.layers["labels"], before)


def test_locking_changes_nothing_even_half_of_a_split(desk, bricks, mending):
    strokes = bricks.strokes(*mending)
    before = desk.labels(strokes=strokes)
    for cell in (1, 2, 11):
        result = desk.result(
            strokes=strokes, locked=before * (before == before[bricks.centre(cell)])
        )
        np.testing.assert_array_equal(result.layers["labels"], before)
        assert not result.remark


@pytest.fixture(scope="module")
def quizzed():
    """Thirty true answers on a tissue whose nuclear envelopes pass for walls."""
    plan = Packing(26, span=np.inf, envelope=1.0, photons=30)
    first, second = (samples.embryo(seed, (32, 104, 104), plan) for seed in (0, 1))
    desk, clicks = Desk(first.walls, "26px"), ()
    desk.settings = desk.settings.changed({"z_ratio": 2})
    for _ in range(30):
        result = desk.result(clicks=clicks)
        question, labels = next(result.details.questions()), result.layers["labels"]
        assert question.joined == (labels[question.first] == labels[question.second])
        assert question.first[question.view] == question.second[question.view]
        clicks += (
            question.answer(same=first.cells[question.first] == first.cells[question.second]),
        )
    return desk, clicks, first, second


def test_answers_bind_are_not_asked_twice_and_change_no_other_cell(quizzed):
    desk, clicks, _, _ = quizzed
    before, after = desk.labels(), desk.labels(clicks=clicks)
    assert len({(click.position, click.partner) for click in clicks}) == 30
    for click in clicks:
        assert (after[click.pixel] == after[click.other_end().pixel]) == (click.kind == "same")
    ends = [before[end.pixel] for click in clicks for end in (click, click.other_end())]
    untouched = ~np.isin(before, ends)
    np.testing.assert_array_equal(after[untouched], before[untouched])


def test_answers_teach_this_image_when_asked_to_and_the_next_one_always(quizzed, tmp_path):
    desk, clicks, first, second = quizzed

    def errors(labels, truth):
        """Count the cells of a fair size that are missed or false."""
        agreement = compare(labels, truth)
        sides = (
            (labels, agreement.found_labels, agreement.best_for_found()[1]),
            (truth, agreement.true_labels, agreement.best_for_true()[1]),
        )
        return sum(((np.bincount(x.ravel())[n] > 500) & (f < 2 / 3)).sum() for x, n, f in sides)

    everywhere = desk.labels({"learning": "everywhere"}, clicks=clicks)
    assert errors(everywhere, first.cells) < 2 / 3 * errors(desk.labels(clicks=clicks), first.cells)
    cellwright.save_recipe(desk.recipe, tmp_path / "taught")
    taught = cellwright.run(tmp_path / "taught", second.walls, axes="ZYX").labels()
    untaught = cellwright.run(
        "membrane", second.walls, axes="ZYX", z_ratio=2, diameter="26px"
    ).labels()
    assert errors(taught, second.cells) < 2 / 3 * errors(untaught, second.cells)


def test_teaching_on_a_later_image_leaves_a_finished_one_as_it_was(quizzed):
    desk, clicks, _, second = quizzed
    finished = Example(Image(second.walls[None]), Annotations(second.strokes))
    later = Example(desk.image, Annotations(clicks=clicks))
    recipes = (
        pipeline.teach(METHOD, each, desk.settings, desk.context)
        for each in ([finished], [finished, later])
    )
    before, after = (pipeline.analyse(r, finished, desk.context).layers["labels"] for r in recipes)
    np.testing.assert_array_equal(after, before)


def test_answers_and_locks_are_replayed_from_a_recipe_and_from_a_folder(quizzed, tmp_path):
    desk, clicks, first, _ = quizzed
    shown = desk.labels(clicks=clicks)
    desk.result(clicks=clicks, locked=shown * (shown == 9))
    cellwright.save_recipe(desk.recipe, tmp_path / "work")
    options = {"axes": "ZYX", "output": tmp_path / "out"}
    for recipe in (tmp_path / "work", tmp_path / "out/recipe.cellwright"):
        results = cellwright.run(recipe, first.walls, **options)
        np.testing.assert_array_equal(results.labels(), shown)
        assert results.objects.query("locked")["label"].tolist() == [9]
    saved = pd.read_csv(tmp_path / "out/annotations/image0/points.csv")
    assert list(saved) == ["z", "y", "x", "class", "z2", "y2", "x2"]
    bare = replace(desk.recipe, examples=None)
    np.testing.assert_array_equal(
        cellwright.run(bare, first.walls, points=saved, axes="ZYX").labels(), shown
    )


def test_an_answer_needs_both_its_ends(bricks):
    points = pd.DataFrame({"z": [5], "y": [5], "x": [5], "class": ["same"]})
    with pytest.raises(cellwright.InputError, match="takes a second point"):
        cellwright.run("membrane", bricks.truth, points=points, **bricks.settings)


def test_a_few_merges_across_true_walls_do_not_spoil_the_next_image():
    first, second = (samples.epithelium(seed, (220, 260)) for seed in (3, 4))
    desk, strokes = Desk(first.walls, "24px"), np.zeros(first.walls.shape, np.uint8)
    for value, y in enumerate((50, 110, 170), 2):
        strokes[y : y + 3, 100:135] = value
    assert len(desk.result().objects) >= len(desk.result(strokes=strokes).objects) + 3
    taught = cellwright.run(desk.recipe, second.walls).labels()
    assert compare(taught, Desk(second.walls, "24px").labels()).object_f1() > 0.97


def test_further_teaching_on_an_earlier_image_leaves_a_finished_one_as_it_was(quizzed):
    desk, clicks, _, second = quizzed
    finished, model, shown = (
        Example(Image(second.walls[None]), Annotations(second.strokes)),
        None,
        [],
    )
    for answers in (clicks[:3], clicks):
        examples = [Example(desk.image, Annotations(clicks=answers)), finished]
        recipe = pipeline.teach(METHOD, examples, desk.settings, desk.context, model)
        model = recipe.model
        shown.append(pipeline.analyse(recipe, finished, desk.context).layers["labels"])
    np.testing.assert_array_equal(*shown)


def test_a_corrected_time_point_is_corrected_when_its_series_is_run():
    frames = [samples.epithelium(seed, (120, 140)).walls for seed in (0, 1)]
    strokes = np.zeros(frames[1].shape, np.uint8)
    strokes[60:63, 40:90] = 2
    recipe = cellwright.fit("membrane", frames[1], strokes=strokes, diameter="24px")
    series = cellwright.run(recipe, np.stack(frames), axes="TYX").labels()
    np.testing.assert_array_equal(series[1], cellwright.run(recipe, frames[1]).labels())
    assert len(np.unique(series[1][strokes > 0])) == 1


def test_a_stroke_among_seed_points_leaves_their_labels(desk, bricks):
    clicks = tuple(Click(bricks.centre(cell), "") for cell in (6, 7, 10))
    strokes = bricks.strokes((2, bricks.centre(32), bricks.centre(32)))
    labels = desk.labels({"seeds": "marked"}, clicks=clicks, strokes=strokes)
    assert [labels[click.pixel] for click in clicks] == [1, 2, 3]
