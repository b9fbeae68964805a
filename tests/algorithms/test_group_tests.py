import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cellwright.algorithms.group_tests import difference, holm, ks_statistic

SECOND = np.arange(12) >= 6
DESIGNS = {
    "unpaired": (SECOND, np.arange(12), np.zeros(12)),
    "uneven": (np.arange(12) >= 3, np.arange(12), np.zeros(12)),
    "paired": (SECOND, np.arange(12) % 6, np.zeros(12)),
    "partly paired": (SECOND, np.array([0, 1, 2, 3, 4, 5, 0, 1, 2, 6, 7, 8]), np.zeros(12)),
    "batches": (SECOND, np.arange(12), np.array([0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1])),
    "paired in batches": (
        SECOND,
        np.arange(12) % 6,
        np.array([0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 1, 0]),
    ),
}


@given(st.integers(0, 999))
def test_tests_are_those_of_scipy(seed):
    values = np.random.default_rng(seed).normal(size=12) * np.where(SECOND, 3, 1)
    a, b = values[:6], values[6:]
    for name, theirs in (
        ("unpaired", stats.ttest_ind(b, a, equal_var=False)),
        ("paired", stats.ttest_rel(b, a)),
    ):
        ours = difference(values, *DESIGNS[name])
        assert (ours.p_value, ours.low, ours.high) == pytest.approx(
            (theirs.pvalue, *theirs.confidence_interval())
        )
    rounded = np.sort(a.round()), np.sort(b[1:].round())
    assert ks_statistic(*rounded) == pytest.approx(
        stats.ks_2samp(*rounded, method="asymp").statistic
    )


def test_batches_that_each_hold_one_pair_are_a_paired_test():
    values = np.random.default_rng(0).normal(size=12)
    blocked = difference(values, SECOND, np.arange(12), np.arange(12) % 6)
    assert blocked.p_value == pytest.approx(stats.ttest_rel(values[6:], values[:6]).pvalue)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_level_holds_and_a_planted_difference_is_found(design):
    (second, specimens, batches), rng = DESIGNS[design], np.random.default_rng(1)

    def share_found(effect, studies):
        found = 0
        for _ in range(studies):
            values = rng.normal(size=12)[specimens] + 3 * batches + rng.normal(0, 0.5, 12)
            found += difference(values + effect * second, second, specimens, batches).p_value < 0.05
        return found / studies

    assert share_found(0, 2500) <= 0.06
    assert share_found(4, 100) > 0.85


def test_what_cannot_be_tested_says_why():
    values = np.arange(12.0)
    few = difference(values[4:], SECOND[4:], np.arange(8), np.zeros(8))
    assert (few.effect, np.isnan(few.p_value), few.note[:17]) == (4, True, "too few specimens")
    assert "share no batch" in difference(values, SECOND, np.arange(12), SECOND).note
    assert "do not vary" in difference(1.0 * SECOND, *DESIGNS["unpaired"]).note


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    p, adjusted = np.array(p_values), holm(np.array(p_values))
    assert (p <= adjusted).all()
    assert (adjusted <= np.minimum(len(p) * p, 1)).all()
    assert adjusted.min() == min(len(p) * p.min(), 1)
