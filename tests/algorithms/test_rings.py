import numpy as np
import shapely
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cellwright.algorithms.rings import polygons_of

NESTED = np.maximum(*np.abs(np.indices((9, 9)) - 4)) % 2


@given(arrays(int, (9, 9), elements=st.sampled_from([0, 1, 1, 1, 70_000]), fill=st.nothing()))
@example(NESTED)
def test_polygons_are_valid_and_equal_the_union_of_their_pixels(labels):
    found = polygons_of(labels, top=5, left=2)
    assert {*found} == {*labels.ravel()} - {0}
    for label, parts in found.items():
        y, x = np.nonzero(labels == label)
        shape = shapely.MultiPolygon([(outer, holes) for outer, *holes in parts])
        assert shape.is_valid
        assert shape.equals(shapely.union_all(shapely.box(x + 2, y + 5, x + 3, y + 6)))
