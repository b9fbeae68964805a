"""Real files open with the right axes, names and pixel size, in napari as on the command line."""

import numpy as np
import pytest

from cellwright.core.image import Reading
from cellwright.io import flim, images
from cellwright.io.sources import open_file
from cellwright.methods import method_named
from cellwright.widgets.subject import Subject

POLARISED = ("Bright", *(f"Pol_{angle}" for angle in range(0, 90, 15)))
# As their own libraries, or ImageJ, report them: time points, (C, [Z,] Y, X), steps in µm, names.
KNOWN = {
    "formats/czi/RGB-multichannel.czi": (
        (1, (21, 81, 147), (2.9585, 2.9585)),
        tuple(f"{name} {colour}" for name in POLARISED for colour in ("red", "green", "blue")),
    ),
    "formats/dv/toxo.dv": ((1, (2, 17, 128, 128), (0.3, 0.1326, 0.1326)), ()),
    "formats/lif/xz-example.lif": ((20, (2, 128, 128), (0.1403, 0.1403)), ()),
    "formats/nd2/cluster.nd2": (
        (3, (2, 10, 31, 38), (0.5, 0.1678, 0.1678)),
        ("5-FAM/pH 9.0", "FM 4-64/2% CHAPS"),
    ),
    "fish/partseg_nuclei/stack_image.tif": ((1, (4, 1024, 1024), (0.0775, 0.0775)), ()),
    "membrane/celegans_3dmms/t054_image.tif": ((1, (1, 70, 256, 356), (0.43, 0.18, 0.18)), ()),
    "coloc/deepflash_cfos_parv/00_image.tif": ((1, (2, 1024, 1024), None), ()),
    "stain/oil_red_o_worms/fat_orig.png": ((1, (3, 770, 691), None), ()),
}


@pytest.mark.parametrize("name", KNOWN)
def test_what_files_say(data, name):
    frames = images.read_scenes(data / name)[0].frames
    size = frames[0].pixel_size and tuple(round(step, 4) for step in frames[0].pixel_size.steps)
    assert ((len(frames), frames[-1].pixels.shape, size), frames[0].channel_names) == KNOWN[name]


def test_a_depth_scan_is_a_stack_or_else_a_plane(data):
    scenes = images.read_scenes(data / "formats/lif/xz-example.lif")
    assert [each.frames[0].shape for each in scenes] == [(128, 128), (128, 23, 128), (512, 512)]


def test_colours_that_are_stored_as_blue_green_red(tmp_path):
    from pylibCZIrw import czi  # noqa: PLC0415  It comes with the reader.

    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(np.full((8, 9, 3), (10, 20, 30), np.uint8))
    assert images.read_scenes(tmp_path / "a.czi")[0].frames[0].pixels[:, 0, 0].tolist() == [
        30,
        20,
        10,
    ]


def test_napari_gives_the_image_of_the_command_line(data, make_napari_viewer, plugins):
    viewer, method = make_napari_viewer(), method_named("fish")
    paths = [p for p in sorted(data.rglob("*")) if p.suffix in images.SUFFIXES + flim.SUFFIXES]
    paths = [p for p in paths if p.suffix != ".json" or flim.is_flim_file(p)]
    for path in paths:
        image = open_file(path, Reading(), path.name)[0].frames[0]
        assert image.pixels.size
    # One of each kind is enough for the viewer.
    for path in {(p.parent, p.suffix): p for p in reversed(paths)}.values():
        image = open_file(path, Reading(), path.name)[0].frames[0]
        layer = viewer.open(path, plugin=None)[-1]
        viewer.dims.point = (0,) * viewer.dims.ndim
        shown = Subject(viewer, layer, None, method).source.open_image(Reading())
        assert shown.same_pixels(image), path
        assert (shown.pixel_size, shown.channel_names) == (image.pixel_size, image.channel_names)
        viewer.layers.clear()
