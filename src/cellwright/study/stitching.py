"""Joining the results of overlapping blocks: one row and one label for each object."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cellwright.algorithms.overlap import overlaps
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray
from cellwright.core.image import Window, slices
from cellwright.core.method import AnyMethod
from cellwright.core.result import Result
from cellwright.io.zarrs import LabelStore

_MARGIN = 1 / 14  # Of the halo: two blocks may place one object's centre this far apart.


class Stitcher:
    """Takes from each block the objects that are centred in its core, or nearly, and not yet taken.

    An object is painted whole, into the halo too, wherever no other lies. `masked` counts the
    pixels of a layer that is a mask.
    """

    def __init__(
        self, method: AnyMethod, stores: Mapping[str, LabelStore], halos: IntArray
    ) -> None:
        self._method, self._stores, self._margin = method, stores, _MARGIN * halos
        self._axes = list("zyx"[-len(halos) :])
        self._parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._on_seams: list[FloatArray] = [np.empty((0, len(halos)))]
        self._count = self.masked = 0

    def add(self, result: Result, core: Window, window: Window) -> None:
        """Take a block's share."""
        origin = np.transpose(window)[0]
        objects = self._moved(result.objects, origin)
        centres, own = objects[self._axes].to_numpy(float), objects["label"].to_numpy(int)
        before = self._stores["labels"].array[slices(window)] if self._stores else None
        near = self._within(centres, core, self._margin)
        if before is None:
            taken = near & self._is_new(centres)
            self._on_seams.append(centres[taken & ~self._within(centres, core, -2 * self._margin)])
        else:
            taken = near & self._is_free(result.layers["labels"], before, own)
        numbers = np.zeros(own.max(initial=0) + 1, np.uint32)
        numbers[own[taken]] = self._count + 1 + np.arange(taken.sum())
        self._count += int(taken.sum())
        self._parts["objects"].append(objects[taken].assign(label=numbers[own[taken]].astype(int)))
        for name, table in result.tables.items():
            self._add_rows(name, self._moved(table, origin), numbers, objects, core)
        for name, store in self._stores.items():
            if self._method.layers[name].outlined:
                old: Any = before if name == "labels" else store.array[slices(window)]
                new = numbers.take(result.layers[name], mode="clip")
                store.array[slices(window)] = np.where(old, old, new)
            else:
                store.array[slices(core)] = mask = result.layers[name][
                    slices(tuple(map(tuple, core - origin[:, None])))
                ]
                self.masked += int(np.count_nonzero(mask))

    def tables(self) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        """Return the objects, and the further tables."""
        tables = {
            name: pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
            for name, parts in self._parts.items()
        }
        objects = tables.pop("objects")
        for name, table in tables.items():
            if "neighbour" in table:
                tables[name] = table = self._with_neighbours(table, objects)  # noqa: PLW2901
                listed = table.groupby("label")["neighbour"].agg(
                    lambda own: " ".join(map(str, sorted(own)))
                )
                objects["neighbours"] = objects["label"].map(listed).fillna("")
        return objects, tables

    def _add_rows(
        self, name: str, table: pd.DataFrame, numbers: Array, objects: pd.DataFrame, core: Window
    ) -> None:
        """Keep the rows of the objects that were taken and, of no object, those in the core."""
        labels = table["label"].to_numpy(int)
        kept = numbers[labels] > 0
        if self._axes[0] in table:
            kept |= (labels == 0) & self._within(table[self._axes].to_numpy(float), core, 0)
        table = table[kept].assign(label=numbers[labels[kept]].astype(int))
        if "neighbour" in table:  # It may have no label yet, so its place stands in.
            places = objects.set_index("label").loc[table["neighbour"], self._axes]
            table = table.assign(
                **{f"neighbour_{axis}": places[axis].to_numpy() for axis in self._axes}
            )
        self._parts[name].append(table)

    def _with_neighbours(self, table: pd.DataFrame, objects: pd.DataFrame) -> pd.DataFrame:
        places = [f"neighbour_{axis}" for axis in self._axes]
        _, rows = KDTree(objects[self._axes] / self._margin).query(table[places] / self._margin)
        named = table.drop(columns=places).assign(neighbour=objects["label"].to_numpy()[rows])
        return named[named["label"] != named["neighbour"]].drop_duplicates(["label", "neighbour"])

    def _moved(self, table: pd.DataFrame, origin: IntArray) -> pd.DataFrame:
        pairs = zip(self._axes, origin, strict=True)
        return table.assign(**{axis: table[axis] + start for axis, start in pairs if axis in table})

    def _is_new(self, centres: FloatArray) -> BoolArray:
        tree = KDTree(np.vstack(self._on_seams) / self._margin)
        return np.asarray(np.isinf(tree.query(centres / self._margin, distance_upper_bound=0.7)[0]))

    @staticmethod
    def _is_free(labels: IntArray, before: IntArray, own: IntArray) -> BoolArray:
        """Say which objects lie mostly where no earlier block has painted."""
        ours, theirs, counts = overlaps(labels, before)
        free, covered = (
            np.bincount(ours, counts * side, own.max(initial=0) + 1)
            for side in (theirs == 0, theirs > 0)
        )
        return np.asarray(free[own] > covered[own])

    @staticmethod
    def _within(places: FloatArray, core: Window, margin: FloatArray | float) -> BoolArray:
        starts, stops = np.transpose(core) - 0.5
        return np.asarray(((places >= starts - margin) & (places < stops + margin)).all(axis=1))
