import napari
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from napari_builtins.io import magic_imread

import cellwright
from cellwright import samples
from cellwright.algorithms.detections import hits
from cellwright.algorithms.overlap import compare
from cellwright.core import image as images
from cellwright.core.image import slices
from cellwright.io import tiffs
from cellwright.io.images import read_scenes
from cellwright.study import overview
from cellwright.study.blocks import plan_blocks


@given(
    st.lists(st.integers(1, 900), min_size=2, max_size=2), st.integers(64, 400), st.floats(3, 60)
)
def test_cores_tile_the_image_and_windows_hold_their_halos(shape, side, period):
    covered = np.zeros(shape, int)
    for core, window in plan_blocks(tuple(shape), (20, 30), (period, period), side):
        covered[slices(core)] += 1
        for (a, b), (start, stop), halo, size in zip(core, window, (20, 30), shape, strict=True):
            assert 0 <= start <= max(a - halo, 0)
            assert min(b + halo, size) <= stop <= size
    assert (covered == 1).all()


def test_blocks_are_smaller_where_the_grid_is_much_finer_than_the_image():
    plain, fine = (
        len([*plan_blocks((100, 4000, 4000), (10, 50, 50), (period, 8, 8), None)])
        for period in (8, 1)
    )
    assert fine > 3 * plain


def both_ways(start, image, block, **options):
    return (cellwright.run(start, image, block=side, **options) for side in (None, block))


def test_stain_in_blocks_counts_each_cell_once(recipe):
    regions = np.zeros((900, 1100), int)
    regions[100:700, 200:900] = 1
    whole, cut = both_ways(recipe, samples.ki67(3, (900, 1100)).rgb, 400, regions=regions)
    assert cut.images["blocks"][0] == 9
    assert compare(cut.labels(), whole.labels()).object_f1() >= 0.99
    assert np.unique(cut.labels())[1:].tolist() == cut.objects["label"].tolist()
    assert np.mean(cut.labels(0, "masks") == whole.labels(0, "masks")) > 0.999
    columns = ["count", "percent_positive", "percent_of_field_stained"]
    assert cut.images[columns].to_numpy() == pytest.approx(
        whole.images[columns].to_numpy(), rel=0.03
    )


def test_fish_in_blocks_keeps_spots_with_their_nuclei():
    whole, cut = both_ways("fish", samples.genes(3, (800, 900)).image(), 300)
    assert compare(cut.labels(), whole.labels()).object_f1() >= 0.99
    spots = [each.tables["spots"].sort_values(["channel", "y"]) for each in (whole, cut)]
    ours, theirs = (each[["y", "x"]].to_numpy() * 100 for each in spots)
    assert 2 * hits(ours, np.ones(len(ours)), theirs).sum() / (len(ours) + len(theirs)) >= 0.99
    deep = spots[1].query("edt > 0.2")
    assert (
        cut.labels()[*deep[["y", "x"]].round().astype(int).T.to_numpy()].tolist()
        == deep["label"].tolist()
    )
    at_edge = cut.objects.query("excluded == 'cut by the edge'")[["y", "x"]].to_numpy()
    assert (np.minimum(at_edge, (800, 900) - at_edge).min(axis=1) < 50).all()


def test_coloc_in_blocks(trained):
    whole, cut = both_ways(trained, samples.neurons(3, (800, 960)).image(), 300)
    ours, theirs = (each.objects[["y", "x"]].to_numpy() / 5 for each in (cut, whole))
    assert 2 * hits(ours, np.ones(len(ours)), theirs).sum() / (len(ours) + len(theirs)) >= 0.99
    assert cut.images["area_mm2"][0] == whole.images["area_mm2"][0]


def test_membrane_in_overlapping_cuboids_names_neighbours_across_seams(bricks):
    image = np.tile(bricks.image(), (1, 1, 3))
    whole, cut = both_ways("membrane", image, 130, **bricks.settings)
    agreement = compare(cut.labels(), whole.labels())
    assert agreement.object_f1() == 1
    names = dict(zip(agreement.found_labels, agreement.best_for_found()[0], strict=True))
    pairs = (
        cut.tables["contacts"]
        .query("contact_area_px2 > 100")[["label", "neighbour"]]
        .map(names.get)
    )
    true = whole.tables["contacts"].query("contact_area_px2 > 100")[["label", "neighbour"]]
    assert sorted(pairs.to_numpy().tolist()) == sorted(true.to_numpy().tolist())


@pytest.fixture
def slide(monkeypatch, other_ki67):
    """A scrap of tissue on glass, which counts as too large to hold."""
    monkeypatch.setattr(images, "MOST_PIXELS", 4_500_000)
    monkeypatch.setattr(overview, "_READ", 1 << 21)
    monkeypatch.setattr(tiffs, "LAZY_FROM", 1_000_000)
    glass = np.quantile(other_ki67.rgb, 0.99, axis=(0, 1))
    rgb = np.random.default_rng(0).normal(glass, 1.5, (2000, 2300, 3)).clip(0, 255).astype(np.uint8)
    rgb[100:420, 1500:1900] = other_ki67.rgb
    return rgb


def write_slide(path, rgb):
    if path.suffix == ".zarr":
        group = zarr.open_group(path, mode="w")
        group.create_array("0", data=np.moveaxis(rgb, 2, 0), chunks=(1, 256, 256))
        axes = [{"name": "c"}, *({"name": axis, "unit": "nanometer"} for axis in "yx")]
        level = {
            "path": "0",
            "coordinateTransformations": [{"type": "scale", "scale": [1, 250, 250]}],
        }
        group.attrs["ome"] = {
            "version": "0.5",
            "multiscales": [{"axes": axes, "datasets": [level]}],
        }
        return
    tiled = {"tile": (256, 256), "photometric": "rgb"}
    with tifffile.TiffWriter(path) as tiff:
        if path.suffix == ".svs":
            tiled |= {"compression": "jpeg", "compressionargs": {"level": 95}, "metadata": None}
            text = "Aperio Image Library v12\n2300x2000 (256x256) JPEG/RGB|AppMag = 40|MPP = 0.25"
            tiff.write(rgb, description=text, **tiled)
            tiff.write(rgb[::8, ::8], description=text, metadata=None)
            tiff.write(rgb[::4, ::4], description=text, **tiled)
        elif path.name.endswith(".ome.tif"):
            tiff.write(
                rgb, subifds=1, metadata={"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}, **tiled
            )
            tiff.write(rgb[::2, ::2], subfiletype=1, **tiled)
        else:
            tiff.write(rgb, resolution=(40_000, 40_000), resolutionunit="centimeter")


@pytest.mark.parametrize("name", ["a.svs", "a.ome.tif", "a.tif", "a.ome.zarr"])
def test_a_slide_is_read_in_parts_and_its_glass_is_skipped(
    slide, name, recipe, other_ki67, tmp_path
):
    write_slide(tmp_path / name, slide)
    (scene,) = read_scenes(tmp_path / name)
    assert (scene.frames[0].shape, scene.frames[0].spacing) == ((2000, 2300), (0.25, 0.25))
    found = cellwright.run(recipe, tmp_path, output=tmp_path / "out", block=512)
    assert found.images["empty_blocks"][0] >= 8
    assert found.images["count"][0] == pytest.approx(
        len(cellwright.run(recipe, other_ki67.rgb).objects), rel=0.07
    )
    stored = tmp_path / "out/labels/a.ome.zarr"
    layer = napari.layers.Labels(magic_imread(str(stored)))
    assert layer.multiscale
    assert not isinstance(layer.data[0], np.ndarray)
    assert np.array_equal(layer.data[1], np.asarray(found.labels())[::2, ::2])
    scale = zarr.open_group(stored).attrs["multiscales"][0]["datasets"][1][
        "coordinateTransformations"
    ]
    assert scale == [{"type": "scale", "scale": [0.5, 0.5]}]
    assert all(any(place.iterdir()) for place in cellwright.export(tmp_path / "out"))


def test_a_large_image_is_not_taught_on(slide, ki67):
    strokes = np.pad(ki67.strokes, ((0, 1680), (0, 1900)))
    with pytest.raises(cellwright.InputError, match="Teach on a crop"):
        cellwright.fit("stain", slide, strokes=strokes)
