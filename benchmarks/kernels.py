"""Why each hand-written kernel exists: its time beside the library that it stands in for."""

import timeit

import numpy as np
from material import print_table, race
from scipy import ndimage as ndi
from skimage import feature, graph, measure, segmentation, transform
from sklearn.mixture import GaussianMixture

from cellwright import samples
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import resize
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.labels import moments_of, shapes_of, sums_over, totals
from cellwright.algorithms.mixture import fit_mixture
from cellwright.algorithms.palette import palette_of
from cellwright.algorithms.peaks import local_maxima, values_around
from cellwright.algorithms.rings import polygons_of
from cellwright.algorithms.tessellation import tessellate


def volume_races():
    embryo = samples.embryo()
    smooth, cells = gaussian(embryo.walls, 2), embryo.cells
    places, offsets = np.argwhere(cells)[::500], np.argwhere(np.ones((3, 5, 5))) - (1, 2, 2)
    return {
        "resize, scikit-image": (
            lambda: resize(embryo.walls, (80, 140, 170)),
            lambda: transform.resize(embryo.walls, (80, 140, 170)),
        ),
        "basins, scikit-image": (lambda: basins(smooth), lambda: segmentation.watershed(smooth)),
        "interfaces, scikit-image": (
            lambda: interfaces(cells),
            lambda: graph.rag_boundary(cells, smooth),
        ),
        "moments_of, scikit-image": (
            lambda: moments_of(cells),
            lambda: measure.regionprops_table(cells, properties=("bbox", "inertia_tensor")),
        ),
        "local_maxima, scikit-image": (
            lambda: local_maxima(smooth, smooth.mean()),
            lambda: feature.peak_local_max(smooth, threshold_abs=smooth.mean()),
        ),
        "values_around, numpy": (
            lambda: values_around(smooth, places, offsets),
            lambda: smooth[*np.clip(places[:, None] + offsets, 0, np.subtract(smooth.shape, 1)).T],
        ),
        "totals, numpy": (
            lambda: totals(cells, smooth, count=cells.max()),
            lambda: np.bincount(cells.ravel(), smooth.ravel()),
        ),
    }


def main():
    specimen = samples.ki67(0, (960, 1280))
    rgb, nuclei = specimen.rgb, specimen.nuclei
    grey, palette, colours = (
        rgb[..., 1].astype(np.float32),
        palette_of(rgb),
        rgb[::16, ::16].reshape(-1, 3),
    )
    packed, count = rgb.astype(np.int32) @ [65536, 256, 1], nuclei.max()
    races = {
        "gaussian, scipy": (
            lambda: gaussian(grey, 4),
            lambda: ndi.gaussian_filter(grey, 4, truncate=3),
        ),
        "tessellate, scikit-image": (
            lambda: tessellate(nuclei, reach=14),
            lambda: segmentation.expand_labels(nuclei, 14),
        ),
        "palette_of, numpy": (
            lambda: palette_of(rgb),
            lambda: np.unique(packed, return_inverse=True),
        ),
        "fit_mixture, scikit-learn": (
            lambda: fit_mixture(colours),
            lambda: GaussianMixture(10, reg_covar=1, random_state=0).fit(colours),
        ),
        "shapes_of, scikit-image": (
            lambda: shapes_of(nuclei),
            lambda: measure.regionprops_table(
                nuclei, properties=("area", "centroid", "eccentricity")
            ),
        ),
        "sums_over, numpy": (
            lambda: sums_over(nuclei, palette.index, palette.colours, count=count),
            lambda: [
                np.bincount(nuclei.ravel(), c[palette.index].ravel()) for c in palette.colours.T
            ],
        ),
        "polygons_of, scikit-image": (
            lambda: polygons_of(nuclei),
            lambda: [
                measure.find_contours(np.pad(r.image, 1)) for r in measure.regionprops(nuclei)
            ],
        ),
        **volume_races(),
    }
    rows = []
    for name, rivals in races.items():
        ours, theirs = (min(timeit.repeat(rival, number=1, repeat=5)) for rival in rivals)
        work, peer = name.split(", ")
        rows.append(race(f"kernel {work}", ours, peer, theirs))
    print_table("Kernels at 1280 x 960, and at 56 x 192 x 240", rows)


if __name__ == "__main__":
    main()
