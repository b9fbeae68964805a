"""The same picture gives the same objects, however it is stored."""

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
import zarr
from cases import case_of
from imagecodecs import png_encode

import cellwright

DEPTHS = {
    "12 in 16 bits": lambda pixels: pixels.astype("u2") * 16,
    "16 bits": lambda pixels: pixels.astype("u2") * 257,
    "float to 1": lambda pixels: pixels.astype("f4") / 255,
    "double": lambda pixels: pixels.astype("f8"),
    "32 bits": lambda pixels: pixels.astype("i4") * 1000,
    "big-endian": lambda pixels: pixels.astype(">u2"),
}


@pytest.mark.parametrize("depth", DEPTHS)
def test_bit_depths(case, depth):
    pixels = DEPTHS[depth](case.pixels)
    pixels = case.pixels.astype(pixels.dtype) if case.counts_photons else pixels
    tifffile.imwrite("a.tif", pixels, photometric="minisblack", byteorder=pixels.dtype.byteorder)
    objects = case.run("a.tif").objects
    assert len(case.expected) > 1
    assert case.share_found(objects) >= 0.98
    for verdict in {"positive", "class", "selected"} & {*objects}:
        counts, expected = (each[verdict].value_counts() for each in (objects, case.expected))
        assert counts.sub(expected, fill_value=0).abs().max() <= 1


def test_channels_last(case):
    tifffile.imwrite("a.tif", np.moveaxis(case.pixels, 0, -1))
    assert case.share_found(case.run("a.tif", f"{case.space}C").objects, 0) == 1


def test_the_files_own_axes_and_pixel_size(case):
    pixels = np.moveaxis(case.pixels.reshape(len(case.pixels), -1, *case.pixels.shape[-2:]), 0, 1)
    about = {"axes": "ZCYX", "unit": "um", "spacing": case.steps[0]}
    options = {"imagej": True, "metadata": about, "resolution": (1 / case.steps[-1],) * 2}
    tifffile.imwrite("imagej.tif", pixels, **options)
    group = zarr.open_group("ngff.ome.zarr", mode="w")
    group.create_array("0", data=case.pixels)
    space = [{"name": axis, "type": "space", "unit": "nanometer"} for axis in case.space.lower()]
    scale = {"type": "scale", "scale": [1, *(1000 * step for step in case.steps)]}
    datasets = [{"path": "0", "coordinateTransformations": [scale]}]
    pyramid = {"axes": [{"name": "c", "type": "channel"}, *space], "datasets": datasets}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [pyramid]}
    case.save("ome.tif")
    told = {**case.told, "axes": "HYX"} if case.counts_photons else {}
    for _, objects in cellwright.run(case.recipe, ".", **told).objects.groupby("image"):
        pd.testing.assert_frame_equal(
            objects.drop(columns="image").reset_index(drop=True),
            case.expected.drop(columns="image"),
        )


@pytest.mark.parametrize(
    ("name", "words"), [("a_ch{:02}.tif", None), ("C{}-a.tif", None), ("a {}nm.tif", "{}nm")]
)
@pytest.mark.parametrize("method", ["stain", "membrane", "fish", "coloc"])
def test_a_file_for_each_channel(tmp_path, method, name, words):
    case = case_of(method)
    pixels = case.pixels if case.pixels[1:].size else [case.pixels[0], 0 * case.pixels[0]]
    for number, channel in enumerate(pixels, 1):
        tifffile.imwrite(tmp_path / name.format(number), channel)
    listed = words and [words.format(number + 1) for number in range(len(pixels))]
    results = case.run(tmp_path, case.space, channel_files=listed)
    assert results.images["image"].tolist() == [name.format(1)]
    assert case.share_found(results.objects, 0) == 1


def test_a_missing_channel_is_named_and_files_can_be_kept_apart(tmp_path):
    case = case_of("membrane")
    for name in ("a_ch0", "a_ch1"):
        tifffile.imwrite(tmp_path / f"{name}.tif", case.pixels[0])
    assert len(case.run(tmp_path, "ZYX", channel_files="none").images) == 2
    with pytest.raises(cellwright.InputError, match=r"a_ch2\.tif is missing"):
        case.run(tmp_path, "ZYX", channel_files="ch0,ch1,ch2")


@pytest.mark.parametrize("method", ["stain", "fish", "coloc"])
def test_colour_pictures(tmp_path, method):
    case = case_of(method)
    start = case.recipe if len(case.pixels) == 3 else method
    rgb = np.dstack([*case.pixels, 0 * case.pixels[0]][:3])
    indexed = PIL.Image.fromarray(rgb).quantize(256, dither=PIL.Image.Dither.NONE)
    picture = indexed.convert("RGB")
    picture.save(tmp_path / "plain.png")
    for suffix in ("png", "tif"):
        picture.convert("RGBA").save(tmp_path / f"alpha {suffix}.{suffix}", dpi=(72, 72))
        indexed.save(tmp_path / f"palette {suffix}.{suffix}", dpi=(96, 96))
    (tmp_path / "deep.png").write_bytes(png_encode(np.asarray(picture).astype("u2") * 16))
    counts = cellwright.run(start, tmp_path, pixel_size=f"{case.steps[-1]}um").images["count"]
    assert len(counts) == 6
    assert counts.min() >= 0.97 * counts.max() > 0


@pytest.mark.parametrize("method", ["membrane", "fish", "coloc"])
def test_grey_pictures(tmp_path, method):
    pixels = case_of(method).pixels[0]
    picture = PIL.Image.fromarray(pixels[len(pixels) // 2] if pixels.ndim == 3 else pixels)
    tinted = picture.copy()
    tinted.putpalette(np.outer(range(256), (0, 1, 1)).astype("u1").tobytes())
    for suffix in ("png", "tif"):
        for mode in ("L", "LA", "RGB", "RGBA"):
            picture.convert(mode).save(tmp_path / f"{mode} {suffix}.{suffix}")
        tinted.save(tmp_path / f"lookup table {suffix}.{suffix}")
    results = cellwright.run(method, tmp_path, diameter="22px")
    found = {t[["y", "x"]].to_numpy().tobytes() for _, t in results.objects.groupby("image")}
    assert results.images["count"].min() > 3
    assert len(found) == 1
    assert not len(results.tables.get("spots", ()))


def test_each_time_point_is_an_image(case):
    case.save("a.ome.tif", np.stack([case.pixels[..., ::-1], case.pixels]))
    objects = case.run("a.ome.tif", f"TC{case.space}").objects
    assert case.share_found(objects[objects["t"] == 1], 0) == 1


def test_unnamed_axes_are_asked_for(case, cli):
    tifffile.imwrite("a.tif", case.pixels.squeeze(), photometric="minisblack")
    assert "Set axes: ZYX for planes" in cli(f"run {case.method} a.tif -o out", status=1)


def test_lengths_follow_the_pixel_size(case):
    if case.method in {"stain", "coloc"}:  # Their recipes know how large a cell is in µm.
        pixels = case.pixels.repeat(2, axis=1).repeat(2, axis=2)
        other, factor = case.run(pixels, pixel_size=f"{case.steps[0] / 2}um").objects, 1
    else:
        doubled = ",".join(str(2 * step) for step in case.steps) + "um"
        other, factor = case.run(case.pixels, pixel_size=doubled).objects, 2
    sizes = [name for name in other if name.endswith(("_um", "_um2", "_um3"))]
    for name in sizes:
        power = int(name[-1]) if name[-1].isdecimal() else 1
        expected = case.expected[name].median() * factor**power
        assert other[name].median() == pytest.approx(expected, rel=0.1), name
    assert len(other) == pytest.approx(len(case.expected), rel=0.1)
