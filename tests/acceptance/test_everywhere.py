"""Every way of calling gives the same numbers, refuses the same mistakes, and opens old work."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from cases import FIXTURES

import cellwright
from cellwright.methods import method_named


def tables(folder):
    return {path.name: path.read_text("utf-8-sig") for path in Path(folder).glob("*.csv")}


@pytest.mark.slow_beyond("stain", "coloc")
def test_python_the_command_line_two_workers_and_two_runs(case, cli):
    case.save("in/a.tif")
    case.save("in/b.tif", case.pixels[..., ::-1])
    results = case.run("in", output="python")
    cli("run", case.recipe, "in", "-o", "one", "--workers", 1, *case.words())
    cli("run", case.recipe, "in", "-o", "two", "--workers", 2, *case.words())
    assert tables("python") == tables("one") == tables("two")
    in_memory = case.run("in").objects
    pd.testing.assert_frame_equal(in_memory, results.objects, check_dtype=False)


def test_a_misspelt_setting_gets_the_nearest_name(case, cli):
    case.save("a.tif")
    for name in method_named(case.method).settings_type.model_fields:
        typed = name.title() + name[-1]
        line = cli(f"run {case.method} a.tif -o out --set {typed}=1", status=2)
        assert f'Did you mean "{name}"?' in line


def test_a_value_out_of_range_gets_the_range(case):
    model = method_named(case.method).settings_type
    for name in model.model_fields:
        if model.value_type(name) in {int, float}:
            low, high = model.limits(name)
            for value in (low - 1, high + 1, "nan", "many"):
                with pytest.raises(cellwright.UsageError, match=f"{name}: .* from {low:g} to "):
                    cellwright.run(case.method, case.pixels, **{name: value})
        elif (choices := model.role(name).choices) and not model.role(name).slots:
            with pytest.raises(cellwright.UsageError, match=f"{name}: .*{next(iter(choices))}"):
                cellwright.run(case.method, case.pixels, **{name: "whichever"})


def test_the_recipes_and_folders_of_every_release_open(case, cli):
    for stored in FIXTURES.glob(f"release_*/{case.method}"):
        shutil.copytree(stored, here := Path(stored.parent.name))
        before, (image,) = tables(here / "results"), here.glob("*.tif")
        recipe = cellwright.load_recipe(here / "taught.cellwright")
        assert recipe.examples
        found = cellwright.run(recipe, image).objects
        assert len(found) == len(pd.read_csv(here / "results/objects.csv")) > 0
        for undo in (False, True):  # Both rebuild all tables from the stored records.
            cellwright.exclude(here / "results", image.name, undo=undo)
        assert tables(here / "results") == before
        assert cellwright.export(here / "results")
        cli("run", here / "taught.cellwright", image, "-o", here / "results")
    assert stored
