from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from skimage import draw

import cellwright
from cellwright import InputError, samples
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.samples import microscope
from cellwright.study import pipeline


@pytest.fixture(scope="module")
def plain(recipe, other_ki67):
    return cellwright.run(recipe, other_ki67.rgb)


def clicks(*rows):
    return pd.DataFrame(rows, columns=["y", "x", "class"])


def place(cell):
    return round(cell.y), round(cell.x)


def test_strokes_bind_the_mask_and_the_class_on_their_own_image(recipe, other_ki67, plain):
    cells = plain.objects[~plain.objects["on_border"]]
    positive, negative = (cells[cells["positive"] == state].iloc[0] for state in (True, False))
    strokes = np.zeros(other_ki67.strokes.shape, np.uint8)
    strokes[draw.disk(place(positive), 3)], strokes[draw.disk(place(negative), 3)] = 3, 1
    bound = cellwright.run(recipe, other_ki67.rgb, strokes=strokes)
    assert (bound.labels(layer="masks") == (strokes == 1))[strokes > 0].all()
    changed = bound.objects["positive"] != plain.objects["positive"]
    assert set(bound.objects["label"][changed]) == {positive.label, negative.label}
    assert (bound.objects["overruled"] == changed).all()


@pytest.mark.parametrize(
    ("kinds", "flipped"),
    [(["flip"], True), (["flip", "flip"], False), (["flip", "negative"], False)],
)
def test_flips_apply_in_order(recipe, other_ki67, plain, kinds, flipped):
    cell = plain.objects[~plain.objects["positive"]].iloc[3]
    points = clicks(*((*place(cell), kind) for kind in kinds))
    cells = cellwright.run(recipe, other_ki67.rgb, points=points).objects
    assert cells["grade"][cell.name] == flipped
    assert cells["positive"].sum() == plain.objects["positive"].sum() + flipped


def test_a_click_removes_a_nucleus_and_another_brings_one_back(recipe, other_ki67, plain):
    at = place(plain.objects[plain.objects["positive"]].iloc[4])
    removed = cellwright.run(recipe, other_ki67.rgb, points=clicks((*at, "remove")))
    assert len(removed.objects) == len(plain.objects) - 1 == removed.labels().max()
    assert removed.labels()[at] == 0
    back = cellwright.run(recipe, other_ki67.rgb, points=clicks((*at, "remove"), (*at, "add")))
    assert back.objects["positive"].iloc[back.labels()[at] - 1]
    assert len(back.objects) == len(plain.objects)


def test_adding_splits_a_nucleus_unless_it_is_that_very_one(recipe, other_ki67):
    fused = np.zeros(other_ki67.strokes.shape, int)
    fused[100:124, 100:160] = 40_000_000
    for x, count in ((110, 2), (130, 1)):
        results = cellwright.run(
            recipe, other_ki67.rgb, labels=fused, points=clicks((112, x, "add"))
        )
        assert len(results.objects) == count
        assert ((results.labels() > 0) == (fused > 0)).all()


@pytest.mark.parametrize(
    ("row", "message"), [((5, 900, "add"), "outside"), ((5, 5, "good"), "classes add")]
)
def test_a_stray_point_is_named(recipe, ki67, row, message):
    with pytest.raises(InputError, match=message):
        cellwright.run(recipe, ki67.rgb, points=clicks(row))


def test_regions_are_summarised_each_on_its_own(recipe, other_ki67, plain):
    regions = np.zeros(other_ki67.strokes.shape, int)
    regions[:, :100], regions[:, 250:] = 1, 2
    results, x = cellwright.run(recipe, other_ki67.rgb, regions=regions), plain.objects["x"]
    sides = [plain.objects[x < 99.5], plain.objects[x > 249.5]]
    assert results.regions["count"].tolist() == [len(side) for side in sides]
    assert results.regions["percent_positive"].tolist() == pytest.approx(
        [100 * side["positive"].mean() for side in sides]
    )
    assert results.images["count"][0] == sum(map(len, sides))
    assert ((results.objects["excluded"] == "outside the regions") == x.between(99.5, 249.5)).all()


def field_with_stroma(seed):
    """Round nuclei in columns 0 to 3 (the first stained), and spindles in columns 4 and 5."""
    rng = np.random.default_rng(seed)
    stain, counterstain = np.zeros((2, 360, 360), np.float32)
    for row, column in np.ndindex(6, 6):
        radii = rng.uniform(0.9, 1.1, 2) * ((7, 20) if column > 3 else 14)
        spot = draw.ellipse(30 + 60 * row, 30 + 60 * column, *radii, rotation=rng.uniform(0, 3))
        stain[spot], counterstain[spot] = column == 0, rng.uniform(0.35, 0.5)
    dyes = [(stain, microscope.DAB), (counterstain, microscope.HAEMATOXYLIN)]
    return microscope.photograph(dyes, rng)


def test_strokes_on_stroma_leave_its_like_out_of_other_images():
    strokes = np.zeros((360, 360), np.uint8)
    strokes[58:62, 10:200] = 2
    for value, at in ((1, (30, 30)), (3, (30, 90)), (4, (30, 270)), (4, (90, 330))):
        strokes[draw.disk(at, 3)] = value
    recipe = cellwright.fit("stain", field_with_stroma(0), strokes=strokes, diameter="26px")
    results = cellwright.run(recipe, field_with_stroma(1))
    assert ((results.objects["excluded"] != "") == (results.objects["x"] > 240)).all()
    assert results.images.loc[0, ["count", "percent_positive"]].tolist() == [24, 25]


def test_teaching_hands_over_no_layers_of_its_examples(recipe, ki67):
    strokes, shown = ki67.strokes.copy(), []
    strokes[ki67.nuclei == 5] = 4
    context = Context(on_layer=lambda name, _: shown.append(name))
    example = Example(ki67.image(), Annotations(strokes))
    assert len(pipeline.teach(recipe.method, [example], recipe.settings, context).model.skipped)
    assert shown == []


def test_a_preview_agrees_with_the_whole_inside_its_halo(recipe):
    example = Example(replace(samples.ki67(5, (700, 800)).image(), pixel_size=None), Annotations())
    whole = pipeline.analyse(recipe, example, Context()).objects
    part, window = pipeline.preview(recipe, example, ((250, 450), (300, 500)), Context())
    cells = part.objects.assign(
        y=part.objects["y"] + window[0][0], x=part.objects["x"] + window[1][0]
    )
    inner = [c[c["y"].between(250, 450) & c["x"].between(300, 500)] for c in (whole, cells)]
    assert part.layers["labels"].size < 700 * 800
    assert len(inner[0]) == pytest.approx(len(inner[1]), abs=1)
    assert inner[0]["positive"].sum() == pytest.approx(inner[1]["positive"].sum(), abs=1)
