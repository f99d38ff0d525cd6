"""The card that says which model is installed."""

import pytest

from pkd.search.model_folder import CARD, Card, card_in


@pytest.mark.parametrize(
    ("text", "card"),
    [
        ('\ufeff{\r\n  "digest": "abc",\r\n  "name": "mini",\r\n  "note": 1\r\n}\r\n', Card("mini", "abc")),
        ('{"name": "mini"}', Card("unknown", "")),
        ('["mini", "abc"]', Card("unknown", "")),
        ("", Card("unknown", "")),
    ],
)
def test_a_card_is_read_by_its_keys(tmp_path, text, card):
    (tmp_path / CARD).write_bytes(text.encode())
    assert card_in(tmp_path) == card
