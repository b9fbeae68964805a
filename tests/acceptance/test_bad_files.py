"""A file that cannot be used gets one line that names it and the cause, and fails alone."""

import io
import json
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import safetensors.numpy
import tifffile
import zarr

import cellwright
from cellwright.io import flim, images


def test_bad_files_fail_alone_and_strays_are_no_inputs(case, cli):
    whole = Path(case.save("in/good.tif")).read_bytes()
    bad = {"half.tif": whole[: len(whole) // 2], "header.tif": whole[:9], "really tiff.czi": whole}
    tifffile.imwrite(stack := io.BytesIO(), case.pixels.squeeze(), imagej=True)
    bad["stack cut short.tif"] = stack.getvalue()[:-3000]
    for suffix in {*images.SUFFIXES, *flim.SUFFIXES} - {".zarr", ".json"}:
        bad |= {
            f"empty {suffix[1:]}_t1{suffix}": b"",
            f"text {suffix[1:]}_t1{suffix}": b"<html>" * 99,
        }
    strays = ("Thumbs.db", ".DS_Store", "._good.tif", ".cache/a.tif", "notes.txt", "notes.json")
    for name, content in (bad | dict.fromkeys(strays, b"{}")).items():
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_bytes(content)
    Path("in/hollow.zarr").mkdir()
    for _ in range(2):  # The second run finds its own output among the inputs.
        output = cli(
            "run", case.recipe, "in", "-o", "in/out", "--workers", 1, *case.words(), status=1
        )
    rows = pd.read_csv("in/out/images.csv", index_col="image")
    assert {*rows.index} == {"good.tif", "hollow.zarr", *bad}
    for name, reason in rows["reason"].drop("good.tif").items():
        assert name in reason
        assert "\n" not in reason
        assert "could not be analysed" not in reason
    assert len(output.splitlines()) == len(rows) + 1
    assert len(pd.read_csv("in/out/objects.csv")) == len(case.expected)


def rewritten(recipe, member, change):
    with zipfile.ZipFile(recipe) as old, zipfile.ZipFile("bad.cellwright", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return "bad.cellwright"


def with_entries(**entries):
    return lambda text: json.dumps(json.loads(text) | entries)


def with_arrays(change):
    load, save = safetensors.numpy.load, safetensors.numpy.save
    return lambda data: save({name: change(array) for name, array in load(data).items()})


DAMAGE = {
    "newer": ("recipe.json", with_entries(format=99)),
    "unknown method": ("recipe.json", with_entries(method="tracking")),
    "unknown setting": ("recipe.json", with_entries(settings={"speed": 1})),
    "no settings": ("recipe.json", with_entries(settings=7)),
    "half a text": ("recipe.json", lambda text: text[:200]),
    "half a model": ("model.safetensors", lambda data: data[: len(data) // 2]),
    "short arrays": (
        "model.safetensors",
        with_arrays(lambda a: a[..., :-1].copy() if a.ndim else a),
    ),
    "not numbers": (
        "model.safetensors",
        with_arrays(lambda a: a * np.nan if a.dtype.kind == "f" else a),
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_recipes(case, cli, damage):
    case.save("a.tif")
    recipe = rewritten(case.recipe, *DAMAGE[damage])
    (line,) = cli(f"run {recipe} a.tif -o out", *case.words(), status=1).splitlines()
    assert line.startswith("Error: bad.cellwright")
    assert not Path("out").exists()


def claiming(path, side, **options):
    tifffile.imwrite(path, np.zeros((16, 16), "u1"), metadata=None, **options)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for tag in {"ImageWidth", "ImageLength", "RowsPerStrip"} & {
            t.name for t in tiff.pages[0].tags
        }:
            tiff.pages[0].tags[tag].overwrite(side, dtype=4)


def write_false_claims(folder):
    claiming(folder / "vast.tif", 2**31)
    claiming(folder / "large.tif", 100_000)
    claiming(folder / "packed.tif", 100_000, compression="zlib")
    claiming(folder / "tiled.tif", 100_000, compression="zlib", tile=(16, 16))
    for name, text in {
        "frames": "ImageJ=1.54\nimages=2000000000\nframes=2000000000\n",
        "planes": '{"shape": [2000000000, 16, 16]}',
        "ome": '<?xml version="1.0"?><OME><Image><Pixels DimensionOrder="XYCZT" Type="uint8" '
        'SizeX="16" SizeY="16" SizeC="4000" SizeZ="90000" SizeT="90000"><TiffData/></Pixels>'
        "</Image></OME>",
    }.items():
        tifffile.imwrite(
            folder / f"{name}.tif", np.zeros((16, 16), "u1"), description=text, metadata=None
        )
    PIL.Image.new("L", (1, 1)).save(picture := io.BytesIO(), "png")
    data = picture.getvalue()
    header = b"IHDR" + struct.pack(">II", 10**6, 10**6) + data[24:29]
    (folder / "vast png.png").write_bytes(
        data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]
    )
    group = zarr.open_group(folder / "vast store.zarr", mode="w")
    group.create_array("0", shape=(10**7, 10**7), chunks=(64, 64), dtype="u1")
    group.attrs["multiscales"] = [{"axes": ["y", "x"], "datasets": [{"path": "0"}]}]


CAPPED = """
import resource, sys
from cellwright.cli import app
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
app(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's")
def test_false_claims_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    def capped(*words):
        line = [sys.executable, "-c", CAPPED, "run", *words, "--workers", "1"]
        return subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)

    (folder := tmp_path / "in").mkdir()
    write_false_claims(folder)
    lines = capped("membrane", folder, "-o", tmp_path / "out").stderr.splitlines()
    assert len(lines) == len(list(folder.iterdir()))
    assert all(any(w in line for w in ("limit", "claims", "lacks some")) for line in lines), lines
    with zipfile.ZipFile(recipe := tmp_path / "a.cellwright", "w") as archive:
        archive.writestr("recipe.json", "{}")
        archive.infolist()[0].file_size = 1 << 40
    assert "unpacks to over 4 GB" in capped(recipe, folder, "-o", tmp_path / "out").stderr


def test_paths_in_any_script(case, cli):
    name = "Probe 1 [ü] (核) #%/ü [1] 核.tif"
    case.save(Path("bilder é", name))
    shutil.copy(case.recipe, "Rezept [1].cellwright")
    cli("run", "Rezept [1].cellwright", "bilder é", "-o", "結果 [2]", *case.words())
    assert pd.read_csv("結果 [2]/objects.csv")["image"].unique().tolist() == [name]
    assert cellwright.export("結果 [2]")
    assert "ü [1] 核" in Path("結果 [2]/report.html").read_text("utf-8")
