import json

import numpy as np
import pandas as pd
import ptufile
import pytest
import tifffile
from phasorpy.io import phasor_to_ometiff
from phasorpy.phasor import phasor_from_signal

import cellwright
from cellwright import InputError, UsageError, samples
from cellwright.algorithms.overlap import compare
from cellwright.core.image import Reading
from cellwright.io.flim import read_flim

MAP = {"axes": "CYX", "lifetime_channel": 0, "photons_channel": 1, "lifetime_unit": "ns"}
OMEGA = 2 * np.pi * 0.08


def find(image, **options):
    return cellwright.run("flim", image, **options)


def as_map(cells):
    return np.stack([cells.delays(), cells.photons])


def stack(
    lifetimes,
    amplitudes=(1,),
    *,
    photons=300,
    start=1.5,
    width=0.1,
    dark=0.01,
    window=12.5,
    period=12.5,
    seed=0,
):
    """Count photons one by one into 40 x 40 decays of 200 bins; return them and their settings."""
    rng, count = np.random.default_rng(seed), 1600 * photons
    shares = np.multiply(lifetimes, amplitudes)
    times = rng.exponential(rng.choice(lifetimes, count, p=shares / shares.sum())) + rng.normal(
        start, width, count
    )
    times = np.where(rng.random(count) < dark, rng.uniform(0, period, count), times) % period
    decays = np.histogram2d(
        rng.integers(1600, size=count), times, (1600, 200), ((0, 1600), (0, window))
    )[0]
    given = {"axes": "YXH", "bin_width": f"{window / 200}ns", "frequency": f"{1e3 / period}MHz"}
    return decays.reshape(40, 40, 200).astype(np.uint16), given


@pytest.fixture(scope="module")
def cells():
    return samples.fret(1, (160, 200))


@pytest.mark.parametrize("form", ["decays", "map"])
def test_classes_are_found_in_the_order_of_their_lifetimes(cells, form, tmp_path):
    results = (
        find(cells.image(), output=tmp_path)
        if form == "decays"
        else find(as_map(cells), output=tmp_path, **MAP)
    )
    assert results.objects["lifetime_ns"].tolist() == pytest.approx(cells.lifetimes, rel=0.01)
    assert (results.labels() != cells.classes).mean() < 0.005
    np.testing.assert_array_equal(
        np.isnan(results.labels(0, "lifetimes")), (results.labels() == 0) | (cells.photons == 0)
    )
    assert compare(results.labels(0, "cells"), cells.cells).object_f1() == 1
    assert len(pd.read_csv(tmp_path / "cells.csv")) == cells.cells.max()


@pytest.mark.parametrize("photons", [10, 100, 3000])
def test_a_uniform_sample_is_one_class(photons):
    assert len(find(as_map(samples.fret(2, lifetimes=(2.4,), photons=photons)), **MAP).objects) == 1


@pytest.mark.parametrize("algorithm", ["default", "published", "spectral"])
def test_the_user_can_say_how_many(cells, algorithm):
    assert find(as_map(cells), classes=2, algorithm=algorithm, **MAP).objects["label"].tolist() == [
        1,
        2,
    ]


@pytest.mark.parametrize(
    "chosen",
    [
        {"algorithm": "published"},
        {"algorithm": "published", "solver": "moves"},
        {"algorithm": "spectral", "alpha": 0.2},
    ],
)
def test_the_papers_methods_part_two_bright_lifetimes(chosen):
    cells = samples.fret(3, (120, 160), lifetimes=(2.1, 2.9), photons=2000)
    labels = find(as_map(cells), **chosen, **MAP).labels()
    assert compare(labels, cells.classes).best_for_true()[1].min() > 0.97


def test_the_intervals_of_cells_hold_the_truth_nineteen_times_in_twenty():
    cells = samples.fret(4, (400, 400), lifetimes=(2.2,), photons=40, diameter=16)
    table = find(as_map(cells), labels=cells.cells, **MAP).tables["cells"]
    held = (table["lifetime_low_ns"] < 2.2) & (table["lifetime_high_ns"] > 2.2)
    assert len(table) == 400
    assert 0.93 < held.mean() < 0.99


@pytest.mark.parametrize("lifetime", [0.4, 2.5, 5])
@pytest.mark.parametrize(
    "instrument",
    [
        {},
        {"window": 10},
        {"start": 11},
        {"dark": 0.2},
        {"width": 0.3, "start": 2.5},
        {"start": 0, "width": 0, "dark": 0},
        {"period": 25, "window": 25},
        {"photons": 4},
    ],
    ids=str,
)
def test_one_exponential_reads_the_same_by_every_meaning(lifetime, instrument):
    decays, given = stack([lifetime], **instrument)
    (row,) = find(decays, **given).objects.itertuples()
    tolerance = 0.08 if "photons" in instrument else 0.03
    meanings = [row.lifetime_ns, row.amplitude_weighted_ns, row.intensity_weighted_ns]
    assert meanings == pytest.approx([lifetime] * 3, rel=tolerance)
    expected = 1 / (1 - 2j * np.pi * lifetime / instrument.get("period", 12.5))
    assert row.phasor_g + 1j * row.phasor_s == pytest.approx(expected, abs=tolerance / 2)


def test_two_exponentials_give_both_means_and_the_fret_efficiency():
    decays, given = stack([0.5, 2.6], [0.7, 0.3], photons=1000)
    (row,) = find(decays, donor_lifetime="2.6ns", **given).objects.itertuples()
    assert [row.tau1_ns, row.tau2_ns, row.a1] == pytest.approx([0.5, 2.6, 0.7], rel=0.03)
    assert [row.amplitude_weighted_ns, row.intensity_weighted_ns] == pytest.approx(
        [1.13, 1.95], rel=0.02
    )
    assert row.fret_efficiency == pytest.approx(1 - 1.13 / 2.6, abs=0.01)
    assert 0.8 < row.fit_chi2 < 1.3
    _, real, imaginary = phasor_from_signal(decays.sum(axis=(0, 1)))
    raw = (real + 1j * imaginary) * np.exp(-1j * OMEGA * (1.5 - 12.5 / 400)) / 0.99
    assert row.phasor_g + 1j * row.phasor_s == pytest.approx(raw, abs=0.01)
    assert np.isnan(find(decays, components=1, **given).objects["tau2_ns"][0])


@pytest.mark.parametrize("known", [0, 2.5])
def test_a_reference_gives_the_response_and_travels_in_the_recipe(known, tmp_path):
    slow = {"width": 0.25, "start": 2.2, "photons": 2000}
    reference, given = stack([known or 1e-6], seed=1, **slow)
    decays = stack([0.45, 3.0], [0.6, 0.4], **slow)[0]
    cellwright.fit(
        "flim",
        decays,
        reference=reference,
        reference_lifetime=f"{known}ns",
        output=tmp_path / "r",
        **given,
    )
    (row,) = cellwright.run(tmp_path / "r", decays).objects.itertuples()
    assert [row.tau1_ns, row.tau2_ns, row.a1] == pytest.approx([0.45, 3.0, 0.6], rel=0.06)


def test_phasors_are_calibrated_by_a_reference_and_refused_without(cells, tmp_path):
    rng = np.random.default_rng(0)
    for name, lifetime in (("cells", np.array([1, *cells.lifetimes])[cells.classes]), ("dye", 4.0)):
        noise = (
            rng.normal(size=(*cells.classes.shape, 2)) @ [1, 1j] * 0.4 / np.sqrt(cells.photons + 1)
        )
        phasor = (1 / (1 - 1j * OMEGA * lifetime) + noise) * 0.8 * np.exp(2j)
        phasor_to_ometiff(
            tmp_path / f"{name}.ome.tif", cells.photons / 64, phasor.real, phasor.imag, frequency=80
        )
    with pytest.raises(InputError, match="not calibrated"):
        find(tmp_path / "cells.ome.tif")
    results = find(
        tmp_path / "cells.ome.tif", reference=tmp_path / "dye.ome.tif", reference_lifetime="4ns"
    )
    assert results.objects["lifetime_ns"].tolist() == pytest.approx(cells.lifetimes, rel=0.02)
    assert set(results.objects["lifetime_kind"]) == {"phase"}


@pytest.mark.parametrize("algorithm", ["default", "published"])
def test_a_recipe_gives_a_class_one_meaning_in_all_images(algorithm, tmp_path):
    images = [
        as_map(samples.fret(0, (120, 160), lifetimes=each, photons=2000))
        for each in ((1.5, 2.2), (2.2, 3.1))
    ]
    cellwright.fit(
        "flim", images, algorithm=algorithm, classes=3, gamma=5, output=tmp_path / "r", **MAP
    )
    table = cellwright.run(tmp_path / "r", images).objects.query("area_px2 > 100")
    assert table["label"].tolist() == [1, 2, 2, 3]
    assert table["lifetime_ns"].tolist() == pytest.approx([1.5, 2.2, 2.2, 3.1], rel=0.01)


def test_regions_are_measured_and_the_rest_is_left_out(cells):
    regions = np.isin(cells.cells, [1, 2]) * cells.cells
    results = find(as_map(cells), regions=regions, **MAP)
    expected = [cells.lifetimes[cells.classes[cells.cells == n][0] - 1] for n in (1, 2)]
    assert results.regions["mean_lifetime_ns"].tolist() == pytest.approx(expected, rel=0.015)
    assert not results.labels()[regions == 0].any()


@pytest.mark.parametrize(("factor", "unit"), [(1000, "ps"), (100, "0.01ns"), (1, None)])
def test_a_map_may_have_any_unit_no_photons_and_bad_pixels(cells, factor, unit):
    lifetimes = factor * cells.delays() * (cells.cells > 0)
    lifetimes[40:43, 10:60] = np.array([np.nan, -3, np.inf])[:, None]
    results = find(lifetimes, lifetime_unit=unit)
    assert results.objects["lifetime_ns"].tolist() == pytest.approx(cells.lifetimes, rel=0.015)
    assert np.isnan(results.labels(0, "lifetimes")[40:43, 10:60]).all()
    assert ("taken to be in ns" in results.images.get("remark", [""])[0]) == (unit is None)


@pytest.mark.parametrize("algorithm", ["default", "published", "spectral"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (64, 64)])
def test_a_constant_map_is_its_one_lifetime(algorithm, shape, tmp_path):
    results = find(np.full(shape, 2.5), algorithm=algorithm, output=tmp_path)
    assert results.objects["lifetime_ns"].tolist() == pytest.approx([2.5])


def test_what_would_give_a_wrong_lifetime_is_refused(cells):
    decays, given = stack([2.5])
    flat = np.random.default_rng(0).poisson(2, decays.shape)
    for image, settings, message in [
        (np.full((30, 30), 450), {}, "Set lifetime_unit"),
        (np.zeros((30, 30)), {}, "no pixel with a lifetime"),
        (as_map(cells), {"axes": "CYX"}, "set lifetime_channel"),
        (as_map(cells), MAP | {"photons_channel": 0}, "are the same"),
        (as_map(cells), MAP | {"donor_lifetime": "2ns"}, "needs an amplitude-weighted"),
        (as_map(cells), MAP | {"least_photons": 1e6}, "Check least_photons"),
        (0 * decays, given, "has no photons"),
        (decays, given | {"frequency": None}, "Set frequency"),
        (decays, given | {"frequency": "160MHz"}, "longer than a period"),
        (decays, given | {"axes": "HYX"}, "do not rise and decay"),
        (decays[..., ::-1], given, "do not rise and decay"),
        (flat, given, "do not rise and decay"),
        (decays, given | {"reference": decays}, "go together"),
        (decays, given | {"reference": decays, "reference_lifetime": "4ns"}, "reference decays in"),
    ]:
        with pytest.raises(InputError, match=message):
            find(image, **settings)
    with pytest.raises(UsageError, match="set axes"):
        find(decays, bin_width="50ps")
    with pytest.raises(InputError, match='Use "flim"'):
        cellwright.run("membrane", cells.image())


def test_leicas_files_of_one_image_are_read_together_and_once(cells, tmp_path):
    for channel, plane in enumerate((cells.photons, 100 * cells.delays())):
        tifffile.imwrite(tmp_path / f"cells_ch{channel}.tif", plane.round().astype(np.uint16))
    results = find(tmp_path, lifetime_channel=1, photons_channel=0, lifetime_unit="0.01ns")
    assert results.images["image"].tolist() == ["cells_ch0.tif"]
    assert results.objects["lifetime_ns"].tolist() == pytest.approx(cells.lifetimes, rel=0.01)


def test_spcimages_files_give_the_amplitude_weighted_lifetime(tmp_path):
    for name, value in {"t1": 400, "t2": 2400, "a1[%]": 75, "a2[%]": 25, "photons": 90}.items():
        np.savetxt(tmp_path / f"a_{name}.asc", np.full((20, 30), value))
    (tmp_path / "notes.json").write_text("{}")
    (row,) = find(tmp_path, donor_lifetime="1.8ns").objects.itertuples()
    assert (row.lifetime_ns, row.photons, row.fret_efficiency) == pytest.approx((0.9, 54000, 0.5))
    (tmp_path / "a_t2.asc").unlink()
    with pytest.raises(InputError, match=r"a_t2\.asc is missing"):
        find(tmp_path / "a_t1.asc")


def test_a_flim_labs_file_gives_the_chosen_detector(tmp_path):
    def sparse(lifetime):
        decay = np.roll(np.round(300 * np.exp(-np.arange(256) * 12.5 / 256 / lifetime)), 30)
        return [[[h, int(n)] for h, n in enumerate(decay) if n]] * 64

    header = {
        "file_id": [73, 77, 71, 49],
        "laser_period_ns": 12.5,
        "channels": [True, False, True],
        "image_width": 8,
        "image_height": 8,
    }
    (path := tmp_path / "a.json").write_text(
        json.dumps({"header": header, "data": [sparse(2), sparse(3)]})
    )
    first, second = find(path), find(path, detector=1)
    assert [first.objects["lifetime_ns"][0], second.objects["lifetime_ns"][0]] == pytest.approx(
        [2, 3], rel=0.02
    )
    assert "Of 2 detectors" in first.images["remark"][0]
    with pytest.raises(InputError, match="no detector 2"):
        find(path, detector=2)


def test_a_ptu_file_is_binned_as_it_is_read_and_has_frames(tmp_path):
    rng, times = np.random.default_rng(0), np.arange(2500) * 0.005
    shapes = [np.roll(np.exp(-times / lifetime), 300) / lifetime for lifetime in (1.5, 3.0)]
    counts = rng.poisson(np.array(shapes)[:, None, None, None], (2, 24, 24, 1, 2500)).astype(
        np.uint8
    )
    ptufile.imwrite(path := tmp_path / "a.ptu", counts, 12.5e-9, 5e-12)
    found = [find(path, frame=frame).objects["lifetime_ns"][0] for frame in (0, 1)]
    assert found == pytest.approx([1.5, 3.0], rel=0.02)
    assert len(cellwright.fit("flim", path).examples[0].image.pixels) == 250


def test_a_z_stack_of_decays_is_refused_by_name(tmp_path):
    ptufile.imwrite(path := tmp_path / "a.ptu", np.ones((4, 4, 64), np.uint8), 12.5e-9, 1e-10)
    header = bytearray(path.read_bytes())  # Only the newest ptufile can write such a stack.
    header[header.index(b"ImgHdr_Dimensions") + 40] = 4
    path.write_bytes(header)
    with pytest.raises(InputError, match="z stack"):
        find(path)


def test_leicas_own_calibration_is_applied_to_a_lif_file(monkeypatch, tmp_path):
    phasor = np.full((9, 9), 1.4 * np.exp(1j * np.radians(35)) / (1 - 1j * OMEGA * 2.0))
    own = {"AutomaticReferencePhase": 35, "AutomaticReferenceAmplitude": 1.4}
    about = {"dims": ("Y", "X"), "frequency": 80, "flim_phasor_channels": [own]}
    monkeypatch.setattr(
        "phasorpy.io.phasor_from_lif", lambda _: (abs(phasor), phasor.real, phasor.imag, about)
    )
    assert find(read_flim(tmp_path / "a.lif", Reading())).objects["lifetime_ns"][
        0
    ] == pytest.approx(2)


def test_the_beads_read_right_although_their_header_gives_the_window(data):
    results = find(data / "flim/skala/bigger_beads_2.1ns.sdt")
    assert 2.05 < results.objects.nlargest(1, "photons")["lifetime_ns"].item() < 2.25
    assert "taken to pulse at 80 MHz" in results.images["remark"][0]


def test_a_solution_is_one_class_and_needs_its_frequency(data):
    path = data / "flim/phasorpy_data/NADH_1mM.r64"
    assert find(path, frequency="80MHz").objects["lifetime_ns"].tolist() == pytest.approx(
        [0.53], abs=0.01
    )
    with pytest.raises(InputError, match="Set frequency"):
        find(path)


def test_fits_of_t_cells_are_close_to_their_photons_and_rank_as_spcimages_do(data):
    vendor = find(data / "flim/skala/Tcells-002-Ch2-_t1.asc")
    given = {"reference": data / "flim/skala/irf.csv", "reference_lifetime": "0ns", "components": 2}
    results = find(data / "flim/skala/Tcells-002.sdt", labels=vendor.labels(0, "cells"), **given)
    ours, theirs = results.tables["cells"], vendor.tables["cells"]["lifetime_ns"]
    assert ours["amplitude_weighted_ns"].corr(theirs, "spearman") > 0.8
    assert ours["fit_chi2"][theirs > 0.3].median() < 1.5


@pytest.mark.parametrize("line", ["{},{}", "{}\t{}", " {}  {}", '"{}";"{}"', "comma", "thousands"])
def test_a_table_of_the_response_may_have_any_separator(line, tmp_path):
    form = line if "{" in line else "{};{}"
    text = "\n".join(
        ["IRF", form.format("ns", "counts"), *(form.format(n / 4, 1000 + n) for n in range(9))]
    )
    text = text if "{" in line else text.replace(".", ",")
    (path := tmp_path / "irf.csv").write_text(
        text.replace(";1", ";1.") if line == "thousands" else text
    )
    if line == "thousands":
        with pytest.raises(InputError, match="separators of thousands"):
            read_flim(path, Reading())
    else:
        image = read_flim(path, Reading())
        assert (image.pixels.ravel().tolist(), image.signal.step) == ([*range(1000, 1009)], 0.25)


def test_a_small_cell_keeps_its_lifetime_beside_bright_short_surroundings():
    (decays, given), cell = stack([0.4], photons=3000), np.zeros((40, 40), int)
    cell[10:16, 10:16], cell[22:36, 22:36] = 1, 2
    decays[cell > 0] = stack([3.5])[0][cell > 0]
    results = find(decays, labels=cell, **given)
    assert results.tables["cells"]["lifetime_ns"].tolist() == pytest.approx([3.5, 3.5], rel=0.05)
    assert results.objects["lifetime_ns"].tolist() == pytest.approx([0.4, 3.5], rel=0.05)


@pytest.mark.parametrize("shift", range(166, 182))
def test_the_pulse_may_lie_across_the_ends_of_the_window(shift):
    decays, given = stack([2.5], photons=100)
    found = find(np.roll(decays, shift, -1), **given).objects["lifetime_ns"]
    assert found.tolist() == pytest.approx([2.5], rel=0.02)


def test_noise_below_zero_cancels():
    decays, given = stack([2.5], photons=2000, dark=0)
    noisy = decays + np.random.default_rng(0).normal(0, 3, decays.shape)
    assert find(noisy, **given).objects["lifetime_ns"].tolist() == pytest.approx([2.5], rel=0.02)


@pytest.mark.parametrize(("lifetime", "period"), [(0.4, 100), (60, 1000)])
def test_slow_lasers_work_and_coarse_bins_are_remarked_on(lifetime, period):
    decays, given = stack([lifetime], period=period, window=period, start=0.1 * period)
    results = find(decays, **given)
    coarse = "under three bins" in results.images.get("remark", [""])[0]
    assert coarse == (lifetime < 1)
    assert results.images["mean_lifetime_ns"][0] == pytest.approx(
        lifetime, rel=0.3 if coarse else 0.03
    )


def test_a_code_for_no_value_does_not_enter_a_class(cells):
    planes = as_map(cells)
    planes[0][tuple(np.argwhere(cells.cells == 1)[200])] = 65535
    assert find(planes, **MAP).objects["lifetime_ns"].tolist() == pytest.approx(
        cells.lifetimes, rel=0.01
    )


def test_classes_of_one_kind_of_lifetime_are_not_used_for_another(cells):
    with pytest.raises(InputError, match="a recipe for each kind"):
        cellwright.run(cellwright.fit("flim", cells.image()), cells.delays())
