import pytest

from edge.support.people import Spellings, person_key


@pytest.mark.parametrize(
    "typed",
    ["pé 01\0", "Pe\u0301 01", "Pé\u00a001", " PÉ  01\t", "\ufeffPé 0\u200b1", "\uff30é \uff10\uff11"],
)
def test_one_person_however_typed(typed):
    spellings = Spellings()
    assert [spellings.of("Pé 01"), spellings.of(typed)] == ["Pé 01", "Pé 01"]


def test_other_people_stay_apart():
    assert len({person_key(text) for text in ("Pé 01", "Pe 01", "Pé 1", "Pé01", "Pé-01")}) == 5
