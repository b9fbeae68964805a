import errno
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest
import tifffile

import cellwright
from cellwright import InputError, UsageError
from cellwright.core.context import Context
from cellwright.io.folder import OutputFolder
from cellwright.study import task
from cellwright.study.workers import Crashed, local

BIN, FIXTURES = Path(sys.executable).parent, Path(__file__).parent.parent / "fixtures"
TABLES = ("objects.csv", "images.csv")


@pytest.fixture(scope="module")
def study(tmp_path_factory, recipe, other_ki67):
    """Twenty images, a recipe, and the tables of an undisturbed run in this process."""
    root = tmp_path_factory.mktemp("study")
    for index in range(20):
        (path := root / "in" / f"day {index % 2}" / f"{index // 2}.tif").parent.mkdir(
            parents=True, exist_ok=True
        )
        tifffile.imwrite(path, other_ki67.rgb[3 * index :, 2 * index :])
    cellwright.save_recipe(recipe, root / "a.cellwright")
    cellwright.run(recipe, root / "in", output=root / "calm", workers=1)
    return root


def same_tables(study, folder):
    return all(
        (folder / name).read_bytes() == (study / "calm" / name).read_bytes() for name in TABLES
    )


def start(study, folder, *more, **options):
    line = [BIN / "cellwright", "run", study / "a.cellwright", study / "in", "-o", folder, *more]
    return subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def test_a_lost_worker_changes_nothing_and_nothing_listens_beyond_loopback(study, tmp_path):
    with start(study, tmp_path, "--workers", "2") as run:
        run.stdout.readline()
        family = [parent := psutil.Process(run.pid), *parent.children()]
        hosts = {
            c.laddr.ip for each in family for c in each.net_connections() if c.status == "LISTEN"
        }
        with pytest.raises(UsageError, match="Another run is writing"):
            cellwright.run(study / "a.cellwright", study / "in", output=tmp_path, overwrite=True)
        family[1].kill()
        output = run.stdout.read()
    assert (run.returncode, hosts) == (0, {"127.0.0.1"})
    assert "s left]" in output
    assert same_tables(study, tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_a_run_that_was_stopped_goes_on(study, tmp_path, blow):
    # A shell's background job, as the tests may be, ignores Ctrl-C, and so would its children.
    attentive = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    count = "2" if blow == "SIGKILL" else "1"
    with start(study, tmp_path, "--workers", count, preexec_fn=attentive) as run:
        for _ in range(3):
            run.stdout.readline()
        workers = psutil.Process(run.pid).children()
        run.send_signal(getattr(signal, blow))
    assert run.returncode == {"SIGKILL": -9, "SIGINT": 130}[blow]
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    (tmp_path / "records" / ".partial-1.record.json").write_text('{"ima')
    with start(study, tmp_path) as run:
        output = run.stdout.read()
    assert 3 <= output.count("done before") < 20
    assert same_tables(study, tmp_path)
    assert not list(tmp_path.rglob(".partial*"))


def test_ctrl_c_inside_a_kernel_stops_the_run_and_fails_no_file(study, tmp_path, monkeypatch):
    def as_numba_raises_it(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(task, "_analyse_scene", as_numba_raises_it)
    with pytest.raises(KeyboardInterrupt):
        cellwright.run(study / "a.cellwright", study / "in", output=tmp_path, workers=1)
    assert not list(tmp_path.rglob("*.record.json"))


def test_a_file_that_crashes_its_worker_fails_alone(study, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, args: event == 'open' and 'bomb.tif' in str(args[0])"
        " and 'cellwright.study.worker' in sys.orig_argv and os._exit(139))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    images = [
        shutil.copy(study / "in/day 0/0.tif", tmp_path / f"{name}.tif")
        for name in ("a", "bomb", "c", "d")
    ]
    with pytest.warns(UserWarning, match="bomb.tif crashes"):
        cellwright.run(study / "a.cellwright", images, output=tmp_path / "out", workers=2)
    assert pd.read_csv(tmp_path / "out/images.csv")["status"].tolist() == [
        "ok",
        "failed",
        "ok",
        "ok",
    ]


def test_what_waited_on_a_crashing_worker_is_not_blamed():
    with local(1, None, Context()) as pool:
        answers = dict(pool.each(lambda _, n, context: n * n or os._exit(139), [0, 2, 3]))
    assert answers == {0: Crashed(), 1: 4, 2: 9}


def test_a_real_scheduler_with_two_workers(study, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    lines = [
        ["scheduler", "--port", str(port)],
        *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2,
    ]
    cluster = [subprocess.Popen([BIN / "dask", *line, *quiet], cwd=tmp_path) for line in lines]
    try:
        cellwright.run(
            study / "a.cellwright", study / "in", output=tmp_path / "out", scheduler=address
        )
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert same_tables(study, tmp_path / "out")


def test_a_full_disk_stops_the_run_and_loses_nothing(study, tmp_path, monkeypatch, recipe):
    written, write = [], tifffile.imwrite

    def until_full(path, *args, **options):
        write(path, *args, **options)
        if len(written) == 10:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(path)

    with monkeypatch.context() as patch:
        patch.setattr(tifffile, "imwrite", until_full)
        with pytest.raises(InputError, match="No space left"):
            cellwright.run(recipe, study / "in", output=tmp_path, workers=1)
    assert len(OutputFolder(tmp_path, recipe.method).heads()) == 3
    cellwright.run(recipe, study / "in", output=tmp_path, workers=1)
    assert same_tables(study, tmp_path)


def test_one_process_holds_no_more_for_more_images(study, monkeypatch):
    sizes, analyse = [], task._analyse_scene

    def watched(*arguments):
        analyse(*arguments)
        sizes.append(arguments[-1].cache.size)

    monkeypatch.setattr(task, "_analyse_scene", watched)
    cellwright.run(study / "a.cellwright", study / "in", workers=1)
    assert max(sizes[10:]) < 1.3 * max(sizes[:10])


def test_a_table_that_is_held_open_loses_nothing(files, recipe, monkeypatch):
    cellwright.run(recipe, "a.tif", output="out")
    before, replace = (files / "out/objects.csv").read_bytes(), Path.replace

    def unless_held(path, target):
        if target.name == "objects.csv":
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", unless_held)
        with pytest.raises(
            InputError, match=r"objects\.csv cannot be written.*All results are kept"
        ):
            cellwright.run(recipe, "b.tif", output="out")
    assert (files / "out/objects.csv").read_bytes() == before
    assert len(pd.read_csv("out/images.csv")) == 2
    monkeypatch.setattr(task.pipeline, "analyse", None)
    cellwright.run(recipe, "b.tif", output="out")
    assert pd.read_csv("out/objects.csv")["image"].nunique() == 2


def test_only_what_has_changed_is_done_again(files, recipe, cli):
    cellwright.save_recipe(recipe, "a.cellwright")
    shutil.copy("b.tif", "c.tif")
    cli("run a.cellwright a.tif b.tif c.tif -o out")
    shutil.copy("a.tif", "b.tif")
    (files / "out/labels/c.ome.tif").unlink()
    assert cli("run a.cellwright a.tif b.tif c.tif -o out").count("done before") == 1
    assert pd.read_csv("out/images.csv")["count"].nunique() == 2
    (files / "c.tif").write_text("no longer an image")
    cli("run a.cellwright a.tif b.tif c.tif -o out", status=1)
    assert "c.tif" not in (files / "out/objects.csv").read_text()


def test_a_scheduler_that_is_not_there(files, recipe):
    with pytest.raises(UsageError, match="No Dask scheduler answers"):
        cellwright.run(recipe, "a.tif", scheduler="nonsense://127.0.0.1:1")


def test_a_folder_of_format_1_opens_whole_and_can_be_added_to(files, cli):
    shutil.copytree(FIXTURES / "folder_format_1", "old")
    before = pd.read_csv("old/objects.csv")
    cli("exclude old corner.tif --undo")
    cli("export old rois geojson")
    pd.testing.assert_frame_equal(pd.read_csv("old/objects.csv"), before)
    cli("run old/recipe.cellwright b.tif -o old", FIXTURES / "corner.tif")
    again = pd.read_csv("old/objects.csv").query("image == 'corner.tif'")
    assert again[["y", "x"]].to_numpy() == pytest.approx(before[["y", "x"]].to_numpy(), abs=0.5)
