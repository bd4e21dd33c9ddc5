"""Finding the same post in two lists."""

from harness.analysis.pairing import pair, same_id_column
from harness.inputs.dataset import Item
from harness.inputs.ids import text_keys


def items(texts, golds=None, keys=None):
    golds, keys = golds or [None] * len(texts), keys or text_keys(texts)
    return [Item(key, text, gold, key, {}) for text, gold, key in zip(texts, golds, keys, strict=True)]


def test_a_sheets_key_finds_the_very_copy_that_was_drawn():
    corpus = items(["同😭", "别的", "同😭"])
    assert pair(corpus, items(["同?"], ["x"], [corpus[2].key])) == {0: 2}


def test_a_damaged_text_finds_another_copy_where_its_own_is_gone():
    second_copy = text_keys(["同😭", "同😭"])[1]
    assert pair(items(["别的", "同😭"]), items(["同?"], ["x"], [second_copy])) == {0: 1}


def test_a_sheet_that_lost_its_keys_pairs_by_text():
    assert pair(items(["同?"], ["x"], text_keys(["同😭"])), items(["别的", "同?"], ["x", "x"])) == {1: 0}


def test_no_post_is_used_twice():
    assert pair(items(["同", "同"], ["x", "y"]), items(["同", "同"], ["z", "x"])) == {0: 1, 1: 0}


def test_ids_count_only_from_the_same_column():
    assert same_id_column("mid", "mid")
    assert not any(same_id_column(*names) for names in [("mid", "uid"), ("mid", None), (None, None)])
