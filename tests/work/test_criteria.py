import pytest

from pkd.model.criteria import criteria_in, ticked

TYPED = """\
Intro with [ ] in a sentence.

- [ ] dash
* [x] star
  + [X] nested, and
    wrapped
1. [ ] numbered
2) [ ]\ttabbed

```
- [ ] fenced
```

- plain
  ~~~
  - [ ] fenced inside an item
  ~~~
- [x](https://example.org) is a link
- [ ]

<!--
- [ ] commented out
-->

> - [ ] quoted
"""
FOUND = [
    (1, "dash", False),
    (2, "star", True),
    (3, "nested, and wrapped", True),
    (4, "numbered", False),
    (5, "tabbed", False),
    (6, "quoted", False),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_criteria_are_the_boxes_that_markdown_shows(newline):
    assert criteria_in([TYPED.replace("\n", newline)]) == FOUND


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ticking_changes_only_the_boxes_named(newline):
    text = TYPED.replace("\n", newline)
    expected = text.replace("[ ] dash", "[x] dash").replace("[ ] quoted", "[x] quoted")
    assert ticked([text], [1, 3, 6], done=True) == [expected]
    assert ticked([expected], [1, 6], done=False) == [text]


def test_numbers_run_on_through_the_texts_and_a_repeated_text_counts_once():
    assert criteria_in(["- [ ] a", "", "- [x] b"]) == [(1, "a", False), (2, "b", True)]
    assert criteria_in(["- [ ] a", "- [ ] a\n"]) == [(1, "a", False)]
    assert ticked(["- [ ] a", "- [ ] a\n"], [1], done=True) == ["- [x] a", "- [x] a\n"]
