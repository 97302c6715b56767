import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.passages import MAX_SENTENCE_CHARACTERS, select_passages, split_sentences

PROSE = st.text(alphabet='abAB1 .?!\n"()。é', max_size=1_500)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. R. Smith moved to St. Louis in 1901.", "He paid $3.50, i.e. very little."],
        ['She said "Go."', "Then she left!", "Why?"],
        ["It reached No. 1 on the U.S. Billboard chart.", "1999 was quieter."],
        ["東京は首都です。", "人口が多い。"],
    ],
)
def test_split_sentences_finds_boundaries_but_not_abbreviations(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_split_sentences_drops_headings():
    assert split_sentences("== Past ==\nIt fell.") == ["It fell."]


def test_split_sentences_splits_at_period_without_space():
    assert split_sentences("It fell.It rose.") == ["It fell.", "It rose."]


@given(PROSE)
def test_split_sentences_preserves_characters_within_length_limit(text):
    sentences = split_sentences(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(0 < len(sentence) <= MAX_SENTENCE_CHARACTERS for sentence in sentences)


@given(PROSE, st.text(max_size=20), st.integers(1, 400))
def test_select_passages_respects_max_characters(text, query, max_characters):
    assert len(select_passages(text, query, max_characters)) <= max_characters


def test_select_passages_finds_match_in_long_text():
    text = "The town is old. " * 200 + "It has 4,210 inhabitants. " + "The town is quiet. " * 200
    assert "4,210" in select_passages(text, "What is the town's population?", 60)


def test_select_passages_marks_omissions_in_document_order():
    text = "Owls hunt. The night that follows is a very long one indeed. Owls sleep."
    assert select_passages(text, "sleeping owls", 30) == "Owls hunt. … Owls sleep."


def test_select_passages_returns_first_sentences_without_match():
    assert select_passages("One here. Two here. Three here.", "zebra", 24) == "One here. Two here."


def test_split_sentences_splits_overlong_sentence():
    assert [len(chunk) for chunk in split_sentences("x" * 1_300)] == [600, 600, 100]
