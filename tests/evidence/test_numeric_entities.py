import pytest

from agent.evidence.numeric_entities import find_numeric_entities


def test_find_numeric_entities_parses_zero_padded_groups_as_one_code():
    entities = list(find_numeric_entities(".".join(["012"] * 2_000)))
    assert len(entities) == 1
    assert entities[0].parts == ("12",) * 2_000


@pytest.mark.parametrize("text", ["1,23,456", "12,34,56,789", "1,00,00,00,00,00,00,00,00,000"])
def test_find_numeric_entities_parses_indian_grouping(text):
    assert [entity.value for entity in find_numeric_entities(text)] == [int(text.replace(",", ""))]
