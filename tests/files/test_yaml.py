"""Reading, writing and editing front matter."""

import pytest
import yaml
from hypothesis import given, settings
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
@given(mappings, mappings, st.sampled_from([False, None, True]), st.sampled_from(["\n", "\r\n"]))
def test_any_mapping_can_be_edited_into_any_other(old, new, flow, newline):
    text = yaml.safe_dump({"kept": 1, "spec": old}, default_flow_style=flow, allow_unicode=True, line_break=newline)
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
        ("a: &x p\nb: *x\nc: &z q\nd: *z\n", {"a": "r"}, "a: r\nb: p\nc: &z q\nd: *z\n"),
        ("&k a: 1\nb: *k\n", {"a": 2}, "&k a: 2\nb: *k\n"),
        ("a: |\n  p\n    \n", {"b": 1}, "a: |\n  p\n    \nb: 1\n"),
        ("a: |+\n  p\n\n", {"b": 1}, "a: |+\n  p\n\nb: 1\n"),
        ("a: |\n  \tp\nb: 1\n", {"b": 2}, "a: |\n  \tp\nb: 2\n"),
        ("a: p\n    # deep\n", {"a": "1\n2"}, 'a: "1\\n2"\n    # deep\n'),
        ("? a\n? b\n: 1\n", {"a": 1, "c": 2}, "a: 1\n? b\n: 1\nc: 2\n"),
        ("a:\n- # one - two\n  p\n- q\n", {"a": ["q"]}, "a:\n- q\n"),
        ('a: {"p": 1, "q": 2, r}\n', {"a": {"q": 2, "r": 3}}, 'a: {"q": 2, r: 3}\n'),
        ("a: &x {p: 1, q: 2}\nb:\n  <<: *x\n", {"b": {"q": 2}}, "a: &x {p: 1, q: 2}\nb:\n  q: 2\n"),
        ("a: |#why\n  p\n", {"a": "q"}, "a: q #why\n"),
        ("a: 'p'\u2028\nb: 1\n", {"b": 2}, "a: 'p'\u2028\nb: 2\n"),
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


@pytest.mark.parametrize(
    "text",
    [
        "&k a: 1\nb: *k\n",
        "a: &v b\n*v : c\n",
        "a: ! x\n",
        "a: |\n  \tindented by a tab\n",
        "a: {b:, c: d}\n",
        "a: &m {b: 1, c: 1}\nd: {<<: [{b: 2}, *m]}\n",
    ],
)
def test_rare_but_valid_yaml_reads_as_in_pyyaml(text):
    assert yaml_read.load(text) == yaml.safe_load(text)


def test_a_key_does_not_take_over_the_anchor_of_a_value():
    assert yaml_read.load("a: &x 1\n&x b: *x\n") == {"a": 1, "b": 1}


def test_types_that_json_lacks_read_as_they_are_written():
    text = "a: !!set {x}\nb: !!omap [{x: 1}]\nc: !!binary 1234\n"
    assert yaml_read.load(text) == {"a": {"x": None}, "b": [{"x": 1}], "c": "1234"}


def test_plain_scalars_stay_as_typed():
    text = "ver: 1.10\nat: 12:30\nzip: 01234\ncc: NO\non: 2026-13-45\ncount: 3\nhalf: 0.5\nok: true\n"
    expected = {"ver": "1.10", "at": "12:30", "zip": "01234", "cc": "NO", "on": "2026-13-45"}
    assert yaml_read.load(text) == expected | {"count": 3, "half": 0.5, "ok": True}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3\n", 3, "twice"),
        ("a: 1\nb: [x\nc: 1\nd: 2\n", 2, "bracket here is not closed"),
        ("a:\n\tb: 1\n", 2, "a tab"),
        ("a: |\n  x\n\tb: 1\n", 3, "a tab"),
        ("a: 1\nb: Fix: this\n", 2, "a colon"),
        ("a: 1\nb: Steps:\n", 2, "a colon"),
        ("a: [x, #y]\nb: 1\n", 1, "# begins a comment"),
        ("a: Fix #12\n  and more\n", 1, "# after a space"),
        ("a: “x: y”\n", 1, "Curly quotes"),
        ("a: 'It's'\n", 1, "closing quote"),
        ('a: "open\nb: 1\n', 1, "never closed"),
        ('a: "open\nb: "x"\n', 1, "not closed on its line"),
        ('a: "C:\\Users"\n', 1, "backslash"),
        ("a: [WIP] x\n", 1, "closing bracket"),
        ("a: {{name}}\n", 1, "text in brackets"),
        ("a: @ann\n", 1, "cannot begin with @"),
        ("a: **bold**\n", 1, "begin a name"),
        ("a: > 5 users\n", 1, "lines below"),
        ("a: - x\n", 1, "list item"),
        ("a: 1\nb:2\nc: 3\n", 2, "space is missing"),
        ("a: x\nwrapped\nc: 3\n", 2, "not `key: value`"),
        ("a: 1\n  b: 2\n", 2, "indented under"),
        ("a:\n    b: 1\n  c: 2\n", 3, "indentation"),
        ("é: 1\na: \x1b[0m\n", 2, "control character"),
        ("a: x\u2028\nb: c: d\n", 2, "a colon"),
        ("a: " + "[" * 100_000, 1, "nesting"),
        ("a: " + "[" * 70 + "]" * 70, 1, f"{limits.NESTING} levels"),
        ("a: !!python/object x\n", 1, "tag"),
        ("a: &a [x, x]\n" + "".join(f"k{i}: &a [*a, *a, *a, *a]\n" for i in range(30)), 9, "aliases expand"),
    ],
    ids=lambda value: str(value)[:20],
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
