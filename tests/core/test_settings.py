import pytest

from cellwright import InputError, UsageError
from cellwright.core.units import Length, PixelSize
from cellwright.methods.stain.settings import StainSettings


@pytest.mark.parametrize(
    ("text", "pixels"),
    [
        ("30px", 30),
        ("30 Pixels", 30),
        ("12um", 48),
        ("12 µm", 48),
        ("12μm", 48),
        ("0.012mm", 48),
        ("12 microns", 48),
    ],
)
def test_lengths(text, pixels):
    assert Length.parse(text).in_pixels(PixelSize((0.25, 0.25))) == pytest.approx(pixels)


def test_micrometres_are_never_read_as_pixels():
    with pytest.raises(InputError, match="no pixel size"):
        Length.parse("12um").in_pixels(None)


@pytest.mark.parametrize("text", ["0.25um", "2,0.25,0.25um", "0.5,0.25um"])
def test_pixel_sizes_survive_being_written(text):
    assert str(PixelSize.parse(text)) == text


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("diamter", "8um", 'Did you mean "diameter"'),
        ("diameter", "30", "unit"),
        ("diameter", 30, "unit"),
        ("diameter", "-3px", "greater than zero"),
        ("diameter", "3kg", "not a unit of length"),
        ("diameter", "7,5um", "with a point"),
        ("pixel_size", "0,25um", "with a point"),
        ("pixel_size", "1px", "not a unit of length"),
        ("mu", "-1", "from 0 to 10000"),
        ("mu", "nan", "from 0 to 10000"),
        ("cutoff_1", "9", "from 0 to 5"),
        ("algorithm", "best", "published"),
        ("axes", "XX", "one of the letters"),
        ("channels", "0,1", "three"),
    ],
)
def test_a_bad_setting_names_its_remedy(name, value, message):
    with pytest.raises(UsageError, match=message):
        StainSettings().changed({name: value})


def test_cutoffs_must_rise():
    with pytest.raises(UsageError, match="must rise"):
        StainSettings().changed({"cutoff_1": 0.5, "cutoff_2": 0.4})


def test_auto_restores_a_default():
    chosen = StainSettings().changed({"diameter": "8um", "mu": 3})
    assert chosen.changed({"diameter": "auto", "mu": ""}) == StainSettings()
