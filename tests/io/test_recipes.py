import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

import cellwright
from cellwright import InputError, UsageError


@pytest.fixture
def saved(tmp_path, recipe):
    cellwright.save_recipe(recipe, tmp_path / "a.cellwright")
    return tmp_path / "a.cellwright"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


def with_json(**changes):
    return lambda content: json.dumps(json.loads(content) | changes)


def test_a_saved_recipe_gives_the_same_table_with_its_blank_and_its_marks(tmp_path, ki67):
    points = pd.DataFrame({"y": [100.5], "x": [100], "class": ["add"]})
    marks = {"strokes": ki67.strokes, "points": points, "regions": ki67.nuclei * 0 + 1}
    settings = {"blank": np.full_like(ki67.rgb, 236), "pixel_size": "0.25um", "diameter": "7um"}
    cellwright.fit("stain", ki67.rgb, **marks, **settings, output=tmp_path / "a.cellwright")
    pd.testing.assert_frame_equal(
        cellwright.run(tmp_path / "a.cellwright", ki67.rgb).objects,
        cellwright.run("stain", ki67.rgb, **marks, **settings).objects,
    )


def test_teaching_goes_on_as_if_both_images_had_been_there(saved, ki67, other_ki67):
    further = cellwright.fit(saved, other_ki67.rgb, strokes=other_ki67.strokes)
    both = cellwright.fit(
        "stain", [ki67.rgb, other_ki67.rgb], strokes=[ki67.strokes, other_ki67.strokes]
    )
    np.testing.assert_equal(further.model.to_arrays(), both.model.to_arrays())


def test_a_taught_setting_refits_from_the_examples(saved, ki67, other_ki67):
    refitted = cellwright.run(saved, other_ki67.rgb, algorithm="published").recipe
    direct = cellwright.fit("stain", ki67.rgb, strokes=ki67.strokes, algorithm="published")
    np.testing.assert_equal(refitted.model.to_arrays(), direct.model.to_arrays())


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("recipe.json", with_json(format=99), "newer Cellwright"),
        ("recipe.json", with_json(method="os.system"), "no method"),
        ("recipe.json", with_json(settings={"mu": -1}), "Setting mu"),
        ("recipe.json", with_json(settings={"blank": "some/file.tif"}), "cannot be read"),
        ("recipe.json", lambda content: content[:50], "cannot be read"),
        ("model.safetensors", lambda _: pickle.dumps(print), "cannot be read"),
    ],
)
def test_a_damaged_recipe_is_named(saved, name, change, message):
    rewrite(saved, name, change)
    with pytest.raises(InputError, match=rf"a\.cellwright.*{message}"):
        cellwright.load_recipe(saved)


def test_another_recipe_is_not_replaced_unasked(saved, recipe, other_ki67):
    before = saved.read_bytes()
    cellwright.save_recipe(recipe, saved)
    with pytest.raises(UsageError, match="--overwrite"):
        cellwright.fit("stain", other_ki67.rgb, strokes=other_ki67.strokes, output=saved)
    assert saved.read_bytes() == before
