import numpy as np
import pytest

from cellwright import samples


@pytest.mark.parametrize("make", [samples.ki67, samples.oil_red_o])
def test_a_seed_fixes_a_specimen_whose_strokes_agree_with_its_truth(make):
    specimen, again, other = (make(seed, (240, 320)) for seed in (1, 1, 2))
    assert (specimen.rgb == again.rgb).all()
    assert (specimen.rgb != other.rgb).mean() > 0.5
    assert set(np.unique(specimen.strokes)) == {0, 1, 2, 3}
    assert (specimen.stained == (specimen.strokes == 1))[specimen.strokes > 0].all()
    assert specimen.nuclei[specimen.strokes == 3].all()
