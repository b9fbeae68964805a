"""elf's watershed and multicut, and bioimage-cpp's flood. Runs in its own environment."""

import os

import bioimage_cpp
import elf.segmentation as elf
import numpy as np
from scipy import ndimage as ndi
from serving import serve

THREADS = os.cpu_count()


def segment(image, *, binning, diameter, z_step, blur, gamma, even, threshold, beta):
    """Follow PlantSeg, with the blurred image where it has its network's output."""
    small = image[..., ::binning, ::binning].astype(np.float32)
    pitch = np.array([z_step / binning, 1, 1][-image.ndim :])
    walls = bioimage_cpp.filters.gaussian_smoothing(
        small, (blur * diameter / binning / pitch).tolist()
    )
    walls = (walls - walls.min()) ** gamma
    if even:
        around = ndi.uniform_filter(walls, np.ceil(diameter / binning / pitch).astype(int))
        walls = (walls / (around + 0.2 * walls.mean()) - 0.6).clip(0)
    walls = (walls / np.quantile(walls.ravel()[::7], 0.99)).clip(0, 1).astype(np.float32)
    fragments, _ = elf.distance_transform_watershed(
        walls, threshold, 2 / binning, 1 / binning, 100 // binning**2, pixel_pitch=pitch.tolist()
    )
    graph = elf.compute_rag(fragments, n_threads=THREADS)
    strength, area = elf.compute_boundary_mean_and_length(
        graph, fragments, walls, n_threads=THREADS
    ).T
    costs = elf.compute_edge_costs(strength, edge_sizes=area, beta=beta)
    cells = elf.multicut.multicut_kernighan_lin(graph, costs).astype(np.uint32)[fragments] + 1
    return cells.repeat(binning, -1).repeat(binning, -2)[..., : image.shape[-2], : image.shape[-1]]


def work(*arrays, **settings):
    if settings:
        return segment(*arrays, **settings)
    return bioimage_cpp.segmentation.watershed(*arrays)


serve(work)
