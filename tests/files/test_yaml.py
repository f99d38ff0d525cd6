"""Reading, writing and editing front matter."""

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pkd.model import limits, yaml_edit, yaml_read, yaml_write
from pkd.model.digests import digest_of
from pkd.model.document import Document
from pkd.model.errors import BrokenFile
from pkd.model.times import normal_time

tricky = st.sampled_from(
    ["a: b", "*x", "- x", "no", "1.10", "---", "x\n---\ny", " x", "x #y", "é\n", "", "<<", "a\n\n"]
)
texts = tricky | st.text(max_size=12) | st.text("ab \n:#-'\"|>\t", max_size=8)
keys = st.sampled_from(["a", "b", "c", "on", "x y"]) | texts
scalars = texts | st.booleans() | st.integers(-(10**9), 10**9) | st.sampled_from([0.5, -2.25])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))
mappings = st.dictionaries(keys, values, min_size=1, max_size=4)


@given(mappings)
def test_what_is_written_reads_back_here_and_in_pyyaml(data):
    text = yaml_write.dump(data)
    assert yaml_edit.same(yaml_read.load(text), data)
    assert yaml_edit.same(yaml.safe_load(text), data)


@settings(max_examples=300)
@given(mappings, mappings, st.sampled_from([False, None]), st.sampled_from(["\n", "\r\n"]))
def test_any_mapping_can_be_edited_into_any_other(old, new, flow, newline):
    text = yaml.safe_dump({"kept": 1, "spec": old}, default_flow_style=flow, allow_unicode=True, line_break=newline)
    assume("? " not in text)  # nobody writes explicit keys, and an edit that is unsure refuses
    before = yaml_read.load(text)
    edited = yaml_edit.edit("# note" + newline + text, before, before | {"spec": new}, newline)
    assert yaml_edit.same(yaml_read.load(edited), before | {"spec": new})
    assert edited.startswith("# note")


@settings(max_examples=400)
@given(st.text("-:\n\r \tab#[]{}&*'\"|<>!\ufeff", max_size=40), st.sampled_from(["", "---\n", "\ufeff\n---\r\n"]))
def test_any_text_splits_without_loss_or_is_refused_with_a_line(text, opening):
    try:
        document = Document.parse(opening + text)
    except BrokenFile as error:
        assert error.line >= 1
    else:
        assert document is None or document.text == opening + text


@pytest.mark.parametrize(
    ("text", "change", "expected"),
    [
        ("a: x  # why\nb: 1\n", {"a": "y"}, "a: y  # why\nb: 1\n"),
        ('a: "x"\n', {"a": "y"}, 'a: "y"\n'),
        ("a:  # why\nb: 1\n", {"a": "y"}, "a: y  # why\nb: 1\n"),
        ("a: x # why\nb: 1\n", {"a": "1\n2"}, "a: |- # why\n  1\n  2\nb: 1\n"),
        ("a: | # why\n  old\n\n# next\nb: 1\n", {"a": "y"}, "a: y # why\n\n# next\nb: 1\n"),
        ("a:\n  - x # one\n  # two\nb: 1\n", {"a": ["x", "y"]}, "a:\n  - x # one\n  - 'y'\n  # two\nb: 1\n"),
        ("a:\n- p # one\n- q\n- r # three\n", {"a": ["p", "r"]}, "a:\n- p # one\n- r # three\n"),
        ("a: [p,   q]\n", {"a": ["p", "q", "r"]}, "a: [p,   q, r]\n"),
        ("a: &x [p]\nb: *x\n", {"a": ["p", "q"]}, "a: &x [p, q]\nb: [p]\n"),
        ("é: 😀\na: x\n", {"a": "ü"}, "é: 😀\na: ü\n"),
    ],
)
def test_an_edit_keeps_every_other_byte(text, change, expected):
    old = yaml_read.load(text)
    assert yaml_edit.edit(text, old, old | change) == expected.replace("a: y", "a: 'y'")


def test_a_digest_is_blind_to_how_the_same_thing_is_spelled():
    composed = digest_of({"a": "é", "at": "2026-01-01T00:00:00Z", "n": 1}, "Text\n")
    assert composed == digest_of({"n": "1", "at": "2026-01-01", "a": "e\u0301", "b": None}, "\nText  \n\n")
    assert composed != digest_of({"a": "e", "at": "2026-01-01", "n": 1}, "Text")


def test_plain_scalars_stay_as_typed():
    text = "ver: 1.10\nat: 12:30\nzip: 01234\ncc: NO\non: 2026-13-45\ncount: 3\nhalf: 0.5\nok: true\n"
    expected = {"ver": "1.10", "at": "12:30", "zip": "01234", "cc": "NO", "on": "2026-13-45"}
    assert yaml_read.load(text) == expected | {"count": 3, "half": 0.5, "ok": True}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3\n", 3, "twice"),
        ("a: 1\nb: [x\nc: 1\nd: 2\n", 2, "YAML"),
        ("a: " + "[" * 100_000, 1, "nesting"),
        ("a: " + "[" * 70 + "]" * 70, 1, f"{limits.NESTING} levels"),
        ("a: !!python/object x\n", 1, "tag"),
        ("a: &a [x, x]\n" + "".join(f"k{i}: &a [*a, *a, *a, *a]\n" for i in range(30)), 9, "aliases expand"),
    ],
    ids=["duplicate", "unclosed", "very deep", "deep", "tag", "bomb"],
)
def test_a_refusal_names_the_line_and_the_cause(text, line, cause):
    with pytest.raises(BrokenFile, match=cause) as caught:
        yaml_read.load(text)
    assert caught.value.line == line


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-05-04T08:59:00Z", "2026-05-04 08:59:00+00:00", "2026-05-04T08:59", "2026-5-4 8:59:00"),
        *("2026-05-04t10:59:00 +02:00", "2026-05-04 08:59:00 UTC", "20260504T085900Z", "2026-05-04T08:59:00.000Z"),
    ],
)
def test_every_usual_spelling_of_a_time_is_the_same_time(spelling):
    assert normal_time(spelling) == "2026-05-04T08:59:00+00:00"


@pytest.mark.parametrize("text", ["2026-02-30", "04/05/2026", "202654", "soon", "0001-01-01T00:00+05:00"])
def test_what_is_not_an_iso_time_is_not_guessed(text):
    assert normal_time(text) is None
