import pytest
from cases import case_of

from cellwright.methods import NAMES


@pytest.fixture(params=NAMES)
def case(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return case_of(request.param)


@pytest.fixture
def title(case):
    return case.title
