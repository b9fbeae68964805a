"""Files of fluorescence lifetimes: decays, phasors and vendors' maps."""
# ruff: noqa: PLC0415  The readers take half a second to load, and most images need none.

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cellwright.arrays import Array
from cellwright.core.image import Image, Reading, Signal
from cellwright.core.units import PixelSize
from cellwright.errors import InputError
from cellwright.io.files import read_text, reading

SUFFIXES = (".ptu", ".sdt", ".ref", ".r64", ".asc", ".json")
MOST_BINS = 256
MOST_COUNTS = 1 << 31
_USUAL_RATES = (80.0, 50.0, 40.0, 20.0, 10.0)
_SPCIMAGE = re.compile(r"(.*_)(t[123]|a[123](?:\[%\]|_%_)?|photons)\.asc", re.IGNORECASE)


def is_flim_file(path: Path) -> bool:
    """Say whether a file holds decays, phasors or a vendor's map, by its suffix or its header."""
    suffix = path.suffix.lower()
    with reading(path, "an image"):
        if suffix == ".json":
            with path.open("rb") as file:
                return b"laser_period_ns" in file.read(1 << 16)
        if suffix in {".tif", ".tiff"}:
            with tifffile.TiffFile(path) as tiff:
                return 'Name="Phasor mean"' in (tiff.ome_metadata or "")
        if suffix == ".lif":
            import liffile

            with liffile.LifFile(path) as lif:
                return any(image.name == "Phasor Real" for image in lif.images)
    return suffix in SUFFIXES


def stands_for_an_image(path: Path) -> bool:
    """Say whether a file of a folder is an input. SPCImage's many files count once, as ``_t1``."""
    suffix = path.suffix.lower()
    if suffix == ".asc":
        return path.name.lower().endswith("_t1.asc")
    return suffix in SUFFIXES and (
        suffix != ".json" or (path.stat().st_size > 0 and is_flim_file(path))
    )


def read_flim(path: Path, how: Reading, name: str | None = None) -> Image:
    """Read one detector of a file. `Signal` says what the image's channels are."""
    readers: dict[str, Callable[[Path, Reading], tuple[Array, Signal, PixelSize | None]]] = {
        ".ptu": _ptu,
        ".sdt": _sdt,
        ".json": _flim_labs,
        ".lif": _lif,
        ".asc": _spcimage,
        **dict.fromkeys((".ref", ".r64", ".tif", ".tiff"), _phasors),
        **dict.fromkeys((".csv", ".txt"), _single_decay),
    }
    with reading(path, "a FLIM file"):
        data, signal, size = readers[path.suffix.lower()](path, how)
    if data.ndim != 3:
        raise InputError(f"{path.name} does not hold one image, but has the shape {data.shape}.")
    return Image(data, name or path.name, size, signal=signal)


def _choose(index: int | None, count: int, what: str, path: Path) -> tuple[int, str]:
    """Return the index that is wanted, and what to say if there were others."""
    if (index or 0) >= count:
        raise InputError(f"{path.name} has no {what} {index}. Choose from 0 to {count - 1}.")
    unasked = index is None and count > 1
    return index or 0, f"Of {count} {what}s, the first was read; set {what} for another." * unasked


def _binning(pixels: int, bins: int, path: Path) -> int:
    if pixels * min(bins, 32) > MOST_COUNTS:
        raise InputError(
            f"{path.name} has {pixels:,} pixels; the limit for decays is {MOST_COUNTS // 32:,}."
        )
    return math.ceil(bins / min(MOST_BINS, MOST_COUNTS // pixels))


def _ptu(path: Path, how: Reading) -> tuple[Array, Signal, PixelSize | None]:
    import ptufile

    with ptufile.PtuFile(path) as ptu:
        if ptu.tags.get("ImgHdr_Dimensions") == 4:
            raise InputError(f"{path.name} is a z stack. Export each plane as a file of its own.")
        if not (ptu.is_t3 and ptu.is_image):
            raise InputError(f"{path.name} is not an image with arrival times (T3 imaging mode).")
        frames, height, width, detectors, recorded = ptu.shape
        detector, note = _choose(how.detector, detectors, "detector", path)
        frame = -1 if how.frame is None else _choose(how.frame, frames, "frame", path)[0]
        factor = _binning(height * width, ptu.number_bins_in_period, path)
        bins = slice(0, min(ptu.number_bins_in_period, recorded) // factor * factor, factor)
        kind = np.uint16 if ptu.number_photons < 200 * height * width else np.uint32
        counts = ptu.decode_image(
            [slice(None)] * 4 + [bins], dtype=kind, frame=frame, channel=detector
        )
        pitch = float(ptu.tags.get("ImgHdr_PixResol", 0))
        signal = Signal("decay", 1e9 * factor * ptu.tcspc_resolution, ptu.frequency / 1e6, note)
    size = PixelSize((float(f"{pitch:.7g}"),) * 2) if pitch > 0 else None
    return np.moveaxis(np.asarray(counts)[0, :, :, 0], -1, 0), signal, size


def _sdt(path: Path, how: Reading) -> tuple[Array, Signal, None]:
    import sdtfile

    with sdtfile.SdtFile(path) as sdt:
        blocks = [
            (plane, times)
            for data, times in zip(sdt.data, sdt.times, strict=True)
            if data.ndim >= 3
            for plane in data.reshape(-1, *data.shape[-3:])
        ]
    if not blocks:
        raise InputError(f"{path.name} holds decays, but no image of them.")
    detector, note = _choose(how.detector, len(blocks), "detector", path)
    _choose(how.frame, 1, "frame", path)
    counts, times = blocks[detector]
    step, factor = 1e9 * float(times[1] - times[0]), _binning(counts[..., 0].size, len(times), path)
    if factor > 1:
        whole = counts[..., : len(times) // factor * factor]
        counts = whole.reshape(*counts.shape[:2], -1, factor).sum(axis=-1, dtype=np.uint32)
    # The file knows its recording window, which is often taken for the period and is not.
    rate = next((rate for rate in _USUAL_RATES if 0.99 * rate * step * len(times) <= 1e3), None)
    return (
        np.moveaxis(counts, -1, 0),
        Signal("decay", step * factor, rate, note, guessed=True),
        None,
    )


def _flim_labs(path: Path, how: Reading) -> tuple[Array, Signal, None]:
    from phasorpy.io import signal_from_flimlabs_json

    decays = signal_from_flimlabs_json(path, channel=None)
    detectors = decays.to_numpy().reshape(-1, *decays.shape[-3:])
    detector, note = _choose(how.detector, len(detectors), "detector", path)
    _choose(how.frame, 1, "frame", path)
    frequency = float(decays.attrs["frequency"])
    signal = Signal("decay", 1e3 / frequency / decays.shape[-1], frequency, note)
    return np.moveaxis(detectors[detector], -1, 0), signal, None


def _phasors(path: Path, how: Reading) -> tuple[Array, Signal, None]:
    from phasorpy.io import phasor_from_ometiff, phasor_from_simfcs_referenced

    referenced = path.suffix.lower() in {".ref", ".r64"}
    *planes, about = (phasor_from_simfcs_referenced if referenced else phasor_from_ometiff)(path)
    data, note = _one_phasor(planes, about["dims"], how, path)
    harmonic = int(about.get("harmonic", 1))
    return data, Signal("phasor", None, about.get("frequency"), note, harmonic=harmonic), None


def _lif(path: Path, how: Reading) -> tuple[Array, Signal, None]:
    from phasorpy.io import phasor_from_lif

    *planes, about = phasor_from_lif(path)
    data, note = _one_phasor(planes, about["dims"], how, path)
    own: Any = about["flim_phasor_channels"][how.detector or 0]  # Leica's own calibration.
    phasor = (data[1] + 1j * data[2]) / own["AutomaticReferenceAmplitude"]
    phasor *= np.exp(-1j * np.radians(own["AutomaticReferencePhase"]))
    data = np.array([data[0] * about.get("samples", 1), phasor.real, phasor.imag], np.float32)
    return data, Signal("phasor", None, about.get("frequency"), note), None


def _one_phasor(
    planes: Sequence[Array], dims: Sequence[str], how: Reading, path: Path
) -> tuple[Array, str]:
    """Pick a detector, and a frame among whatever other axes there are."""
    data = np.array(planes, np.float32)
    data = np.moveaxis(data, 1 + list(dims).index("C"), 1) if "C" in dims else data[:, None]
    data = data.reshape(*data.shape[:2], -1, *data.shape[-2:])
    detector, note = _choose(how.detector, data.shape[1], "detector", path)
    frame, more = _choose(how.frame, data.shape[2], "frame", path)
    return data[:, detector, frame], f"{note} {more}".strip()


def _spcimage(path: Path, _how: Reading) -> tuple[Array, Signal, None]:
    """Combine a fit's files into the amplitude-weighted lifetime in ns, and the photons."""
    if not (match := _SPCIMAGE.fullmatch(path.name)):
        return np.loadtxt(path, np.float32, ndmin=2)[None], Signal("map"), None
    siblings = ((_SPCIMAGE.fullmatch(each.name), each) for each in sorted(path.parent.iterdir()))
    files = {m[2].lower()[:2]: each for m, each in siblings if m and m[1] == match[1]}
    components = [n for n in "123" if f"t{n}" in files or f"a{n}" in files] or ["1"]
    needed = [f"{kind}{n}" for n in components for kind in "ta"[: len(components)]]
    if missing := [key for key in needed if key not in files]:
        raise InputError(
            f"{path.name} is part of a fit by SPCImage, and {match[1]}{missing[0]}.asc is "
            "missing. Export it into the same folder."
        )
    maps = {key: np.loadtxt(each, np.float32, ndmin=2) for key, each in files.items()}
    shares = np.array([maps.get(f"a{n}", np.ones_like(maps["t1"])) for n in components])
    if (
        len(components) == 1
        and "%" in files.get("a1", Path()).name
        and 0 < np.median(shares[shares > 0]) < 99
    ):
        raise InputError(f"{match[1]}t2.asc and a2 are missing. Export them into the same folder.")
    mean = (shares * [maps[f"t{n}"] for n in components]).sum(axis=0) / shares.sum(axis=0).clip(
        1e-9
    )
    return np.array([mean / 1000, *([maps["ph"]] if "ph" in maps else [])]), Signal("fit"), None


def _single_decay(path: Path, _how: Reading) -> tuple[Array, Signal, None]:
    """Read an instrument response: lines of a time in ns and a count, after any heading."""
    text = read_text(path).replace('"', "")
    separator = ";\t" if re.search(r"\d *[;\t] *\d", text) else ","
    cells = (re.findall(rf"[^\s{separator}]+", line) for line in text.splitlines())
    rows = [row for row in cells if row and re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", row[0])]
    marks = {mark for row in rows for mark in ".," if mark in "".join(row)}
    numbers = [[float(cell.replace(",", ".")) for cell in row] for row in rows]
    steps = np.diff([row[0] for row in numbers])
    if len(rows) < 8 or {*map(len, rows)} != {2} or len(marks) > 1 or np.ptp(steps) > steps[0] / 20:
        raise InputError(
            f"{path.name} is no decay. It needs two full columns, first evenly spaced times in ns "
            "and then counts, without separators of thousands."
        )
    counts = np.array(numbers, np.float32)[:, 1]
    return counts[:, None, None], Signal("decay", float(steps.mean())), None
