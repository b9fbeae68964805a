"""Images at the edge of what a method can use give a right result or a clear message."""

from contextlib import suppress

import numpy as np
import pytest
from cases import case_of

import cellwright
from cellwright.core.result import counted


def outcome(case, start, pixels, **more):
    """Return the objects that count. A refusal must be one that was written for the user."""
    try:
        return counted(cellwright.run(start, pixels, **case.settings() | more).objects)
    except cellwright.InputError as error:
        if "could not be analysed" in str(error):
            raise
        return None


def background(case, shape):
    rng = np.random.default_rng(0)
    if case.counts_photons:
        return rng.poisson(0.01, shape).astype("u1")
    channels, each = case.pixels.reshape(len(case.pixels), -1), (-1,) + (1,) * (len(shape) - 1)
    levels = np.quantile(channels, {"stain": 0.95, "coloc": 0.5}.get(case.method, 0.2), axis=1)
    noise = np.quantile(np.abs(np.diff(channels.astype(int))), 0.52, axis=1).clip(1)
    pixels = rng.normal(levels.reshape(each), noise.reshape(each), shape)
    return pixels.round().clip(0, 255).astype("u1")


@pytest.fixture(params=["recipe", "first guess"])
def start(request, case):
    return case.recipe if request.param == "recipe" else case.method


@pytest.mark.parametrize("kind", ["black", "grey", "white", "noise", "not a number"])
def test_empty_images_hold_no_objects(case, start, kind):
    shape = case.pixels.shape
    levels = {"black": 0, "grey": 90, "white": 255, "not a number": np.nan}
    pixels = background(case, shape) if kind == "noise" else np.full(shape, levels[kind], "f4")
    objects = outcome(case, start, pixels)
    assert objects is None or objects.empty


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 90), (9, 9), (90, 5)])
def test_tiny_images(case, start, shape):
    pixels = case.pixels[..., 40 : 40 + shape[0], : shape[1]]
    objects = outcome(case, start, pixels)
    assert objects is None or len(objects) <= 6


def test_a_stack_of_one_plane_is_a_plane(case):
    pixels = case.pixels[:, 14] if case.space == "ZYX" else case.pixels
    flat, stack = case.run(pixels, "CYX").objects, case.run(pixels[:, None], "CZYX").objects
    assert len(flat)
    assert flat.equals(stack)


def test_pixels_that_are_not_numbers_spoil_only_their_place(case):
    pixels = case.pixels.astype("f4")
    pixels[..., :2, :], pixels[..., -1, -1], pixels[..., -1, 0] = np.nan, np.inf, -np.inf
    objects = case.run(pixels).objects
    assert case.share_found(objects, 2) >= 0.9
    numbers, expected = (each.select_dtypes("number") for each in (objects, case.expected))
    assert not np.isinf(numbers.to_numpy(float)).any()
    assert (numbers.isna().any() <= expected.isna().any()).all()


def test_objects_that_cover_under_a_hundredth_of_the_field(case, start):
    part = case.pixels[..., :48, :48] if case.counts_photons else case.pixels[..., :120, :120]
    part = part[:, 14:15] if case.method == "membrane" else part
    field = background(case, (*part.shape[:-2], *(11 * n for n in part.shape[-2:])))
    field[..., : part.shape[-2], : part.shape[-1]] = part
    alone, among = (cellwright.run(start, p, **case.settings()).objects for p in (part, field))
    # The first guess of `coloc` goes by the noise, and the empty field lacks the tissue's texture.
    assert 0.75 * len(alone) <= len(among) <= (2 if start == "coloc" else 1.25) * len(alone)
    assert (among[["y", "x"]] < np.add(part.shape[-2:], 8)).all(axis=None)
    if case.counts_photons:
        assert among["lifetime_ns"].tolist() == pytest.approx([1.8, 2.5], rel=0.02)


@pytest.mark.parametrize("method", ["stain", "membrane", "flim", "fish"])
@pytest.mark.slow
def test_more_objects_than_sixteen_bits_can_count(tmp_path, method):
    case, side = case_of(method), 257
    labels = np.kron(
        np.arange(1, side**2 + 1).reshape(side, side), np.pad(np.ones((3, 3), int), (0, 1))
    )
    plane = case.pixels[:, 14] if method == "membrane" else case.pixels
    if case.counts_photons:
        pixels, settings = np.full(labels.shape, 2.0), {"lifetime_unit": "ns"}
    else:
        pixels = np.pad(plane, [(0, 0), *((0, 4 * side - n) for n in plane.shape[1:])], "reflect")
        settings = {"axes": "CYX", "diameter": "24px"}
        settings |= {"spot_channels": "none"} if method == "fish" else {}
    results = cellwright.run(method, pixels, labels=labels, output=tmp_path / "out", **settings)
    table, layer = ("cells",) * 2 if method == "flim" else ("objects", "labels")
    listed = {"objects": results.objects, **results.tables}[table]
    assert len(listed) == listed["label"].nunique() == side**2
    assert (results.labels(0, layer) == labels).all()


@pytest.mark.parametrize("name", ["diameter", "pixel_size"])
@pytest.mark.parametrize("value", ["1e-9um", "1e9um"])
def test_absurd_lengths(case, name, value):
    with suppress(cellwright.UsageError):  # `flim` has no diameter.
        objects = outcome(case, case.recipe, case.pixels, **{name: value})
        assert objects is None or len(objects) <= 2 * len(case.expected)
