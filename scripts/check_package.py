"""Install the wheel, and the checkout by its git URL, as a user would; then use each installation.

Run it with the Python to check, on a screen. Each gets a new environment outside the checkout.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
METHODS = ("stain", "membrane", "flim", "fish", "coloc")


def use_the_installation():
    """Run inside the new environment: every demo, sample and widget."""
    import napari  # noqa: PLC0415  Only that environment has them.
    from npe2 import PluginManifest  # noqa: PLC0415
    from qtpy.QtTest import QTest  # noqa: PLC0415

    import cellwright  # noqa: PLC0415
    from cellwright.widgets.demo import open_demo  # noqa: PLC0415

    def settle(widget):
        while widget.busy:
            QTest.qWait(50)

    assert Path(cellwright.__file__).is_relative_to(sys.prefix)
    assert Path(cellwright.__file__).with_name("py.typed").exists()
    viewer, name = napari.Viewer(), "napari-cellwright"
    for method in METHODS:
        settle(widget := open_demo(method, viewer))
        assert len(widget.outcome.objects), widget.status.text()
        viewer.window.remove_dock_widget(widget)
        viewer.layers.clear()
    offered = PluginManifest.from_distribution(name).contributions
    for sample in offered.sample_data:
        assert viewer.open_sample(name, sample.key)
        viewer.layers.clear()
    for entry in offered.widgets:
        dock, widget = viewer.window.add_plugin_dock_widget(name, entry.display_name)
        settle(widget)
        viewer.window.remove_dock_widget(dock)
    viewer.close()
    print(f"{len(offered.sample_data)} samples and {len(offered.widgets)} widgets opened")


def check(source):
    with TemporaryDirectory() as scratch:
        venv.create(environment := Path(scratch, "environment"), with_pip=True)
        programs = environment / ("Scripts" if os.name == "nt" else "bin")

        def call(program, *words, **options):
            subprocess.run([programs / program, *words], check=True, cwd=scratch, **options)

        if source == "wheel":
            call("python", "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
            wanted = [f"{next(Path(scratch).glob('*.whl'))}[gui]"]
        else:
            wanted = [f"git+{ROOT.as_uri()}", "napari[pyqt6]"]
        call("python", "-m", "pip", "install", "--quiet", "--no-compile", *wanted)
        if sys.platform == "linux":  # Without a display, a demo writes its report and ends.
            blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
            for method in METHODS:
                call("cellwright", "demo", method, env=blind)
            assert len(list(Path(scratch).glob("demo-results*/report.html"))) == len(METHODS)
        call("python", Path(__file__).resolve(), "inside")
    print(f"Python {sys.version.split()[0]}, from the {source}: passed")


if __name__ == "__main__":
    if "inside" in sys.argv:
        use_the_installation()
    else:
        for source in sys.argv[1:] or ("wheel", "checkout"):
            check(source)
