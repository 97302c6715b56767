from agent.text.tokenization import extract_stems, normalize_text


def test_normalize_text_removes_case_accents_and_punctuation():
    assert normalize_text("  São_PAULO!") == "sao paulo"


def test_extract_stems_removes_stop_words_and_suffixes():
    assert extract_stems("Who directed the cities?") == extract_stems("director city")


def test_extract_stems_splits_unspaced_script_into_bigrams():
    assert set(extract_stems("人口")) < set(extract_stems("東京の人口は多い"))
