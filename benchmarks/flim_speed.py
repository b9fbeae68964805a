"""The speed of `flim` and of sweeps, beside their peers."""

import sys
from functools import partial

import igraph
import leidenalg
import numpy as np
from material import DATA, print_table, race, seconds
from maxflow import fastmin
from phasorpy.io import signal_from_ptu, signal_from_sdt
from phasorpy.lifetime import phasor_to_apparent_lifetime
from phasorpy.phasor import phasor_from_signal
from sklearn.cluster import SpectralClustering

import cellwright
from cellwright import samples
from cellwright.algorithms import potts
from cellwright.algorithms.expansion import energy, expand, first_labels
from cellwright.algorithms.histogram import histogram
from cellwright.algorithms.spectral import spectrum_of
from cellwright.algorithms.tessellation import tessellate
from cellwright.core.context import Context
from cellwright.core.image import Reading
from cellwright.io.flim import read_flim
from cellwright.methods import method_named
from cellwright.methods.flim.likelihood import costs_of

FOUR = (1.7, 2.1, 2.4, 2.9)
MAP = {"axes": "CYX", "lifetime_channel": 0, "photons_channel": 1, "lifetime_unit": "ns"}


def values(side):
    rng = np.random.default_rng(0)
    return rng.gamma(300, rng.choice(FOUR, side * side) / 300).astype(np.float32)


def phantom(side, photons=100):
    cells = samples.fret(0, (side, side), lifetimes=FOUR, photons=photons)
    return np.stack([cells.delays(), cells.photons]).astype(np.float32)


def by_intervals(lifetimes):
    bins = histogram(lifetimes)
    return potts.intervals_of(bins).solve(1.0)[0][bins.slots]


def by_spectrum(lifetimes):
    bins = histogram(lifetimes)
    return spectrum_of(bins).cluster(0, 4)[bins.slots]


def row(work, ours):
    return {"work": work, "s": ours}


def against_leiden():
    """With these signed weights and no resolution, Leiden's constant Potts model is minus H."""
    lifetimes, found = values(48), []
    background, (a, b) = histogram(lifetimes).mean_distance(), np.triu_indices(48 * 48, 1)
    graph, weights = (
        igraph.Graph(48 * 48, np.column_stack([a, b])),
        background - np.abs(lifetimes[a] - lifetimes[b]),
    )
    leiden = partial(
        leidenalg.find_partition,
        graph,
        leidenalg.CPMVertexPartition,
        weights=weights.tolist(),
        resolution_parameter=0,
        seed=0,
    )
    theirs = seconds(lambda: found.append(leiden().membership), 1)
    ours, peer = (
        potts.hamiltonian(lifetimes, np.array(x), 1, background)
        for x in (by_intervals(lifetimes), found[0])
    )
    note = f"H {ours:.1f}, theirs {peer:.1f}"
    yield race("Potts, 48²", seconds(partial(by_intervals, lifetimes)), "Leiden", theirs, 100, note)
    for side in (512, 1024, 2048):
        yield row(f"Potts, {side}²", seconds(partial(by_intervals, values(side))))


def against_scikit_learn():
    lifetimes = values(80)
    peer = SpectralClustering(
        4, gamma=0.5 / histogram(lifetimes).mean_distance() ** 2, random_state=0
    )
    theirs = seconds(partial(peer.fit, lifetimes[:, None]), 1)
    yield race(
        "spectral, 80²", seconds(partial(by_spectrum, lifetimes)), "scikit-learn", theirs, 20
    )
    yield row("spectral, 1024²", seconds(partial(by_spectrum, values(1024))))


def against_pymaxflow():
    """Its expansion has four neighbours and no mask, so ours gets the same, on confluent cells."""
    for photons in (30, 300):
        cells, rng = samples.fret(0, (512, 512), lifetimes=FOUR), np.random.default_rng(0)
        owners = tessellate(cells.cells)
        light = rng.poisson(photons * rng.uniform(0.25, 1.5, owners.max() + 1)[owners]) + 1
        lifetimes = rng.gamma(light, rng.choice(FOUR, owners.max() + 1)[owners] / light)
        costs, found = costs_of(lifetimes.clip(0.5), light, np.array(FOUR)), []
        unary, binary = np.moveaxis(costs, 0, -1).astype(float, "C"), 1.2 * (1 - np.eye(4))

        def ours(costs=costs):
            start = first_labels(costs, np.ones(costs.shape[1:], bool), 1.2)
            return expand(costs, start, 1.2, neighbours=4)

        def theirs(unary=unary, binary=binary, found=found):
            found.append(fastmin.aexpansion_grid(unary, binary, max_cycles=3))

        times = seconds(ours, 3), seconds(theirs, 1)
        above = (energy(costs - costs.min(0), labels, 1.2, 4) for labels in (ours(), found[0]))
        note = "energy {:.0f}, theirs {:.0f}".format(*above)
        yield race(f"expansion, {photons} photons", times[0], "PyMaxflow", times[1], note=note)


def against_phasorpy():
    method = method_named("flim")
    files = {
        "skala/Tcells-002.sdt": signal_from_sdt,
        "flim_phasor_plotter/ptu_stack_FLIM_z1.ptu": partial(signal_from_ptu, frame=-1),
    }
    for name, reader in files.items() if DATA else ():
        path = DATA / "flim" / name

        def ours(path=path):
            return method.survey(
                read_flim(path, Reading()), None, method.settings_type(), Context()
            )

        def theirs(path=path, reader=reader):
            return phasor_to_apparent_lifetime(*phasor_from_signal(reader(path), axis="H")[1:], 80)

        yield race(f"{path.suffix} to lifetimes", seconds(ours), "phasorpy", seconds(theirs), 1)


def replicas():
    sweep = partial(cellwright.sweep, "flim", phantom(512), "gamma=0.01:100:25", **MAP)
    yield row("25 values of γ, 8 replicas, 512²", seconds(sweep, 3))


if __name__ == "__main__":
    parts = (against_leiden, against_scikit_learn, against_pymaxflow, against_phasorpy, replicas)
    chosen = [part for part in parts if part.__name__ in sys.argv or not sys.argv[1:]]
    print_table("flim", [each for part in chosen for each in part()])
