import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import tifffile

import cellwright
from cellwright import UsageError


def table(name):
    return pd.read_csv(f"out/{name}.csv", keep_default_na=False)


def test_the_folder_holds_the_contracts_files(files, recipe, ki67):
    results = cellwright.run(recipe, ["a.tif", "b.tif"], pixel_size="0.25um", output="out")
    objects = table("objects")
    assert list(objects)[:6] == ["image", "label", "y", "x", "excluded", "positive"]
    pd.testing.assert_frame_equal(objects, results.objects, check_dtype=False)
    labels, rows = tifffile.imread("out/labels/b.ome.tif"), objects[objects["image"] == "b.tif"]
    assert (np.bincount(labels.ravel())[1:] / 16 == rows["nucleus_area_um2"]).all()
    assert (results.labels("b.tif") == labels).all()
    assert table("images")["count"].tolist() == objects.groupby("image").size().tolist()
    assert (tifffile.imread("out/annotations/a/strokes.ome.tif") == ki67.strokes).all()


def test_the_folders_recipe_has_no_pixels_yet_repeats_the_run(files, recipe):
    first = cellwright.run(recipe, "a.tif", output="out")
    with zipfile.ZipFile("out/recipe.cellwright") as archive:
        assert sum(member.file_size for member in archive.infolist()) < 10_000
    again = cellwright.run("out/recipe.cellwright", "a.tif", output="out")
    pd.testing.assert_frame_equal(first.objects, again.objects)
    with pytest.raises(UsageError, match="saved while teaching"):
        cellwright.run("out/recipe.cellwright", "a.tif", algorithm="published")


def test_the_same_recipe_adds_and_another_needs_overwrite(files, recipe):
    for name in ("b.tif", "a.tif", "a.tif"):
        cellwright.run(recipe, name, output="out")
    assert table("images")["image"].tolist() == ["a.tif", "b.tif"]
    (files / "out/labels/mine.txt").write_text("notes")
    with pytest.raises(UsageError, match="--overwrite"):
        cellwright.run(recipe, "a.tif", mu=5, output="out")
    cellwright.run(recipe, "a.tif", mu=5, output="out", overwrite=True)
    assert table("images")["image"].tolist() == ["a.tif"]
    assert {path.name for path in (files / "out/labels").iterdir()} == {"a.ome.tif", "mine.txt"}


def test_a_strangers_table_is_not_replaced(files, recipe):
    (files / "out").mkdir()
    (files / "out/objects.csv").write_text("mine")
    with pytest.raises(UsageError, match="other results"):
        cellwright.run(recipe, "a.tif", output="out")
    assert (files / "out/objects.csv").read_text() == "mine"


def test_another_image_of_the_same_name_replaces_nothing(files, recipe):
    before = cellwright.run(recipe, "a.tif", output="out").objects
    (files / "elsewhere").mkdir()
    shutil.copy("b.tif", "elsewhere/a.tif")
    with pytest.raises(cellwright.InputError, match="another image"):
        cellwright.run(recipe, "elsewhere/a.tif", output="out")
    assert len(table("objects")) == len(before)


def test_corrections_survive_every_rerun(files, recipe):
    cells = cellwright.run(recipe, "b.tif").objects
    first, second = (cells.loc[[row], ["y", "x"]].assign(**{"class": "remove"}) for row in (5, 9))
    cellwright.run(recipe, "b.tif", points=first, output="out")
    assert (
        len(cellwright.run(recipe, "b.tif", mu=9, output="out", overwrite=True).objects)
        == len(cells) - 1
    )
    cellwright.run(recipe, "b.tif", mu=9, points=second, output="out")
    assert pd.read_csv("out/annotations/b/earlier-1/points.csv")["x"][0] == pytest.approx(
        first["x"].iloc[0]
    )


def test_subfolders_are_mirrored_and_clutter_is_passed_over(files, recipe):
    for name in ("day 1/x.tif", "day 2/x.tif", ".hidden/x.tif", "day 1/._x.tif", "Thumbs.db"):
        (files / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("b.tif", files / "in" / name)
    for _ in range(2):
        images = cellwright.run(recipe, "in", output="in/out").images
        assert images["image"].tolist() == ["day 1/x.tif", "day 2/x.tif"]
    assert (files / "in/out/labels/day 2/x.ome.tif").exists()


def test_names_that_would_collide_are_refused_before_any_work(files, recipe):
    shutil.copy("b.tif", "A.ome.tif")
    with pytest.raises(UsageError, match="share the name"):
        cellwright.run(recipe, ["a.tif", "A.ome.tif"], output="out")
    assert not (files / "out").exists()


def test_scenes_and_time_points(files, recipe, ki67, other_ki67):
    with tifffile.TiffWriter("many.ome.tif") as writer:
        writer.write(np.stack([other_ki67.rgb, other_ki67.rgb[::-1]]), metadata={"axes": "TYXS"})
        writer.write(np.stack([ki67.rgb[:200]] * 2), metadata={"axes": "TYXS"})
    images = cellwright.run(recipe, ["many.ome.tif", "b.tif"], output="out").images
    assert images[["scene", "t"]][:4].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert images["count"][0] == images["count"][4]
    assert tifffile.imread("out/labels/many_scene1.ome.tif").shape == (2, 200, 400)


def test_a_bad_file_fails_alone_and_names_stay_text(files, recipe):
    (files / "bad&amp;.tif").write_text("no image")
    shutil.copy("b.tif", "=1+1&lt;.tif")
    with pytest.warns(UserWarning, match="failed"):
        cellwright.run(recipe, ["bad&amp;.tif", "=1+1&lt;.tif"], output="out")
    images, report = table("images"), (files / "out/report.html").read_text("utf-8")
    assert images[["image", "status"]].to_numpy().tolist() == [
        ["'=1+1&lt;.tif", "ok"],
        ["bad&amp;.tif", "failed"],
    ]
    assert "bad&amp;amp;.tif cannot be read" in report
    assert "=1+1&lt;" not in report
    assert report.count("data:image/jpeg") == 1
    assert 'src="http' not in report


def test_a_failure_does_not_shift_the_places_of_label_images(recipe, ki67):
    with pytest.warns(UserWarning, match="grey"):
        results = cellwright.run(recipe, [ki67.strokes, ki67.rgb[:100], ki67.rgb])
    assert results.labels(np.int64(1)).shape == (100, 400)
