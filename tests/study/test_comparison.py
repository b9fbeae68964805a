import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import roifile
import shapely
import tifffile
from scipy import ndimage as ndi
from scipy import stats

import cellwright
from cellwright import UsageError, samples
from cellwright.samples.stain import TUMOUR

DATA = Path(__file__).parents[2] / "sample_data"
GROUPS = ["=1+1"] * 8 + ["<script>alert(1)</script>"] * 8
SHEET = pd.DataFrame(
    {
        "Image": [f"{n:02}.tif" for n in range(16)],
        "Group": GROUPS,
        "Specimen": [f"{n // 2:03}" for n in range(16)],
        "count": "NA",
    }
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, recipe):
    """Eight specimens of two images. One image is blank, one is blurred."""
    root = tmp_path_factory.mktemp("study")
    (root / "in").mkdir()
    for n, name in enumerate(SHEET["Image"]):
        tissue = replace(TUMOUR, positive=(0.6 if n < 8 else 0.1) + 0.02 * (n // 2 % 3))
        rgb = samples.ki67(n, (260, 300), tissue=tissue).rgb
        rgb = {3: 0 * rgb + 230, 12: ndi.gaussian_filter(rgb, (4, 4, 0))}.get(n, rgb)
        tifffile.imwrite(
            root / "in" / name, rgb, imagej=True, resolution=(4, 4), metadata={"unit": "um"}
        )
    SHEET.to_csv(root / "samples.csv", index=False, sep=";")
    cellwright.run(
        recipe, root / "in", samples=root / "samples.csv", output=root / "out", workers=1
    )
    return root


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(name):
    return pd.read_csv(f"out/{name}.csv", keep_default_na=False, dtype={"specimen": str})


def test_specimens_are_the_units(study):
    rows, objects = cellwright.compare("out").set_index("measure"), read("objects")
    means = objects.groupby("specimen")["net_od"].mean()
    row, test = rows.loc["net_od"], stats.ttest_ind(means[4:], means[:4], equal_var=False)
    assert row[["specimens_a", "specimens_b"]].tolist() == [4, 4]
    assert row[["p_value", "effect_low"]].tolist() == pytest.approx(
        [test.pvalue, test.confidence_interval().low], 1e-4
    )
    cells = [own["net_od"] for _, own in objects.groupby("group", sort=False)]
    assert row["ks_statistic"] == pytest.approx(stats.ks_2samp(*cells).statistic, abs=1e-3)
    assert rows.loc["percent_positive", "p_adjusted"] < 0.05 < rows.loc["elongation", "p_adjusted"]
    assert rows.loc["count", "mean_a"] == pytest.approx(len(cells[0]) / 8)
    assert "h_score" in rows.index
    assert not {"y", "x", "label"} & {*rows.index}


def test_the_sheet_is_carried_into_the_tables_as_text(study):
    first = read("images").iloc[0]
    assert first[["group", "specimen", "sample_count"]].tolist() == ["'=1+1", "000", "NA"]
    assert read("comparison")["group_a"][0] == "'=1+1"
    assert "<script" not in Path("out/report.html").read_text("utf-8")


def test_another_sheet_needs_no_new_run(study, cli):
    SHEET.assign(Specimen=np.arange(16) % 4, Group=np.arange(16) // 8).to_excel(
        "paired.xlsx", index=False
    )
    assert "The groups differ" in cli("compare out --samples paired.xlsx")
    assert {*read("comparison")["test"]} - {""} == {"paired t"}
    few = cellwright.compare("out", SHEET.assign(Specimen=np.arange(16) // 4))
    assert few["p_value"].isna().all()
    assert "No p-value can be given: too few specimens" in Path("out/report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("05.tif", "5x.tif"), 'names "5x.tif", which is not among'),
        (SHEET.drop(5), 'omits "05.tif"'),
        (SHEET.replace("05.tif", "04.TIF"), 'names "04.tif", as line 5 does'),
        (SHEET.replace("003", ""), "Line 7 .* has no specimen"),
        (SHEET.assign(Group="one"), "two groups or more"),
    ],
)
def test_a_sheet_that_does_not_fit_is_named_and_changes_nothing(study, sheet, message):
    before = Path("out/comparison.csv").read_bytes()
    with pytest.raises(UsageError, match=message):
        cellwright.compare("out", sheet)
    assert Path("out/comparison.csv").read_bytes() == before


def test_an_excluded_image_leaves_all_sums_and_stays_out(study, cli, recipe):
    before = cellwright.compare("out").set_index("measure")
    cli("exclude out 12.tif --reason blurred")
    cellwright.run(recipe, "in/12.tif", output="out")
    left_out, after = (
        read("objects").query("image == '12.tif'"),
        read("comparison").set_index("measure"),
    )
    assert {*left_out["excluded"]} == {"image excluded"}
    assert read("images").iloc[12][["status", "reason"]].tolist() == ["excluded", "blurred"]
    assert int(after["objects_b"]["net_od"]) == before["objects_b"]["net_od"] - len(left_out)
    cellwright.exclude("out", "12", undo=True)
    pd.testing.assert_frame_equal(cellwright.compare("out").set_index("measure"), before)


def test_pixels_and_micrometres_are_never_mixed(study, recipe):
    tifffile.imwrite("in/00.tif", tifffile.imread("in/00.tif"))
    results = cellwright.run(recipe, "in/00.tif", output="out")
    assert "Sizes are not compared" in results.answer
    assert "net_od" in results.comparison["measure"].tolist()
    assert not results.comparison["measure"].str.contains("area").any()


def test_a_sheet_names_annotations_which_are_then_no_inputs(files, recipe, ki67):
    (files / "in").mkdir()
    for name in ("a.tif", "b.tif"):
        shutil.move(name, "in")
    tifffile.imwrite("in/left.tif", np.broadcast_to(np.arange(400) < 200, (320, 400)).astype("u1"))
    (files / "in/samples.csv").write_text("image,group,regions\nA,x,left.tif\nb.tif,y,\n")
    images = cellwright.run(recipe, "in", samples="in/samples.csv").images
    assert (images["excluded_count"] > 0).tolist() == [True, False]
    assert images["specimen"].tolist() == ["a.tif", "b.tif"]


def test_cut_offs_of_each_image_s_own_are_refused_and_a_sheet_sets_them_once(tmp_path):
    cellwright.run("fish", DATA / "genes", output=tmp_path / "alone")
    alone = cellwright.compare(tmp_path / "alone", DATA / "genes.csv")
    assert "spots" not in alone["table"].tolist()
    assert "area_um2" in alone["measure"].tolist()
    results = cellwright.run(
        "fish", DATA / "genes", samples=DATA / "genes.csv", output=tmp_path / "once"
    )
    found = results.comparison.query("p_adjusted < 0.05")
    assert {*found["measure"]} >= {"edt_p"}
    assert {*found["subset"]} == {"FITC"}
    spots = results.tables["spots"].query("excluded == '' and group == 'normal'")
    assert found.query("measure == 'edt_p'")["objects_a"].item() == spots["edt_p"].count()
    assert "<th>percent kept</th>" in results.report.read_text("utf-8").split("By specimen")[0]


def test_classes_are_compared_each_with_its_own(trained, tmp_path):
    mixes = [{"cFos": 1, "PV": 1}] * 3 + [{"cFos": 1, "PV": 1, "cFos+PV": 2}] * 3
    images = [
        replace(samples.neurons(n, (300, 300), mix).image(), name=f"m{n}")
        for n, mix in enumerate(mixes)
    ]
    sheet = {"image": [each.name for each in images], "group": [*"aaabbb"]}
    rows = cellwright.run(trained, images, samples=sheet, output=tmp_path).comparison
    doubles = rows.query("measure == 'count' and subset == 'cFos+PV'").iloc[0]
    assert (doubles["specimens_a"], doubles["p_value"] < 0.05) == (3, True)
    assert rows.query("measure == 'percent_PV_with_cFos'")["effect"].item() > 40
    assert "cFos" in rows.query("measure == 'moc'")["subset"].tolist()


def filled(outline, shape):
    y, x = np.indices(shape) + 0.5
    return shapely.contains_xy(outline, x, y)


def test_outlines_fill_back_to_the_same_pixels(files):
    labels = np.zeros((3, 60, 70), np.uint16)
    labels[:2, 5:30, 5:30], labels[0, 10:14, 12:20], labels[1, 30:33, 30:34] = 7, 0, 7
    labels[2, 40:, 50:] = 9 * (np.random.default_rng(0).random((20, 20)) > 0.3)
    tifffile.imwrite("stack.tif", labels, imagej=True, metadata={"axes": "ZYX"})
    cellwright.run("fish", "stack.tif", labels=labels, output="out")
    cellwright.export("out", "rois", "geojson")
    from_json, from_rois = np.zeros((2, *labels.shape), int)
    for each in json.loads(Path("out/geojson/stack.geojson").read_bytes())["features"]:
        inside = filled(shapely.geometry.shape(each["geometry"]), (60, 70))
        from_json[each["geometry"]["plane"]["z"]][inside] = int(each["properties"]["name"])
    for roi in roifile.roiread("out/rois/stack.zip"):
        rings = [filled(shapely.Polygon(ring), (60, 70)) for ring in roi.coordinates(multi=True)]
        from_rois[roi.z_position - 1][np.sum(rings, axis=0) % 2 == 1] = int(roi.name.split("-")[0])
    assert np.array_equal(from_json, labels)
    assert np.array_equal(from_rois, labels)
    with pytest.raises(cellwright.UsageError, match="--overwrite"):
        cellwright.export("out", "rois")


def test_panels_are_full_size_on_one_range_with_a_true_bar(files):
    bright = samples.genes(0, (300, 500), probes={}).pixels[0] - 90
    for name, pixels in (("bright", bright), ("dim", bright // 3)):
        tifffile.imwrite(f"{name}.tif", pixels)
    cellwright.run("fish", ["bright.tif", "dim.tif"], pixel_size="0.25um", output="out")
    cellwright.export("out", "panels", "rois")
    panels = [np.asarray(PIL.Image.open(f"out/panels/{name}.png")) for name in ("bright", "dim")]
    assert panels[0].shape == (300, 500, 3)
    assert np.quantile(panels[0][:250, :, 2], 0.9) > 2 * np.quantile(panels[1][:250, :, 2], 0.9)
    assert (panels[1][-14] == 255).all(axis=1).sum() == 20 / 0.25
    assert (
        len(zipfile.ZipFile("out/rois/dim.zip").namelist())
        == (read("objects")["image"] == "dim.tif").sum()
    )


def test_the_report_in_a_browser(study):
    from playwright.sync_api import sync_playwright  # noqa: PLC0415

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = driver.chromium.launch(executable_path=chromium, args=quiet).new_page(offline=True)
        events = []
        page.on("dialog", events.append)
        page.on(
            "request",
            lambda r: events.append(r) if not r.url.startswith(("file:", "data:")) else None,
        )
        page.goto(Path("out/report.html").resolve().as_uri())
        assert page.inner_text("h1").startswith("The groups differ")
        assert "in <script>alert(1)</script> than in =1+1" in page.inner_text("li")
        assert page.evaluate(
            "[...document.querySelectorAll('.plots img')].every(i => i.naturalWidth)"
        )
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        flagged = page.locator(".flagged figcaption").all_inner_texts()
        assert [text.split("\n")[0] for text in flagged] == ["03 few objects", "12 out of focus"]
        assert "Holm" in page.inner_text("#methods")
        with page.expect_download() as download:
            page.click("a[download]")
        assert "<svg" in Path(download.value.path()).read_text("utf-8")
        assert download.value.suggested_filename.endswith(".svg")
        assert not events
