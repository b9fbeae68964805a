import numpy as np
import PIL.Image
import pytest
import tifffile

from cellwright import InputError
from cellwright.core.units import PixelSize
from cellwright.io.images import read_scenes
from cellwright.io.labels import read_labels, write_labels

RGB = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)


def only(path, **options):
    (scene,) = read_scenes(path, **options)
    (image,) = scene.frames
    return image


def ome(**metadata):
    return {"ome": True, "metadata": metadata}


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, None),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}, (0.25, 0.25)),
        ({"imagej": True}, None),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.5, 0.25)),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, (0.25, 0.25)),
        (ome(), None),
        (ome(PhysicalSizeX=0.3, PhysicalSizeY=0.3), (0.3, 0.3)),
        (
            ome(
                PhysicalSizeX=300, PhysicalSizeY=300, PhysicalSizeXUnit="nm", PhysicalSizeYUnit="nm"
            ),
            (0.3, 0.3),
        ),
    ],
)
def test_a_tiffs_calibration(tmp_path, options, steps):
    tifffile.imwrite(tmp_path / "a.tif", RGB, **options)
    image = only(tmp_path / "a.tif")
    assert image.pixel_size == (steps and PixelSize(steps))
    assert (np.moveaxis(image.pixels, 0, -1) == RGB).all()


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "ü [1] 核.png"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_pictures(tmp_path, name, mode):
    picture = PIL.Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / name, dpi=(96, 96))
    image = only(tmp_path / name)
    assert (np.moveaxis(image.pixels, 0, -1) == picture.convert("RGB")).all()
    assert image.pixel_size is None


def test_a_stack_keeps_its_channels_names_and_z_step(tmp_path):
    stack = np.arange(2 * 5 * 2 * 6 * 7, dtype=np.uint16).reshape(2, 5, 2, 6, 7)
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    tifffile.imwrite(
        tmp_path / "a.ome.tif",
        stack,
        **ome(axes="TZCYX", Channel={"Name": ["DAPI", "Cy3"]}, **sizes),
    )
    later = read_scenes(tmp_path / "a.ome.tif")[0].frames[1]
    assert (later.pixels[later.channel_index("cy3")] == stack[1, :, 1]).all()
    assert later.spacing == (2, 0.5, 0.5)


def test_unnamed_axes_are_asked_for(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 20, 30), np.uint8))
    with pytest.raises(InputError, match="Set axes"):
        only(tmp_path / "a.tif")
    assert only(tmp_path / "a.tif", axes="ZYX").shape == (5, 20, 30)
    assert only(tmp_path / "a.tif", axes="CYX").channel_count == 5


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("keep", [0, 5, 900])
def test_a_damaged_file_is_named_in_one_line(tmp_path, suffix, keep):
    path = tmp_path / f"broken{suffix}"
    PIL.Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=f"^[^\n]*broken{suffix}[^\n]*$"):
        only(path).pixels  # noqa: B018


def test_labels_keep_large_numbers_and_their_calibration(tmp_path):
    labels = np.array([[0, 70_000], [3, 1]])
    write_labels(tmp_path / "a.ome.tif", [labels], PixelSize((0.5, 0.25)))
    assert (read_labels(tmp_path / "a.ome.tif") == labels).all()
    assert only(tmp_path / "a.ome.tif").spacing == (0.5, 0.25)


def test_strokes_with_a_palette_are_its_indices(tmp_path):
    picture = PIL.Image.fromarray(np.array([[0, 1], [2, 3]], np.uint8))
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    picture.save(tmp_path / "a.png")
    assert read_labels(tmp_path / "a.png").tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_printers_inks_are_not_taken_for_colours(tmp_path, name):
    PIL.Image.fromarray(RGB).convert("CMYK").save(tmp_path / name)
    with pytest.raises(InputError, match="CMYK"):
        only(tmp_path / name)
