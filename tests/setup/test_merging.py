import pytest
from click.testing import CliRunner

from pkd.cli.commands.merge_driver import merge_driver
from pkd.model.document import Document
from tests.support.trees import entity_text, write


@pytest.fixture
def merge(tmp_path):
    def run(base, ours, theirs, conflicts=False):
        files = [write(tmp_path / name, text) for name, text in {"O": base, "A": ours, "B": theirs}.items()]
        done = CliRunner().invoke(merge_driver, [*map(str, files), "context/a.md"], catch_exceptions=False)
        merged = files[1].read_bytes().decode(errors="replace")
        assert done.exit_code == conflicts, merged
        return merged

    return run


def item(**fields):
    return entity_text("BACK-a", **{name: value for name, value in fields.items() if value is not None})


def updated(text, time):
    return text.replace("spec:\n", f"  updated: '{time}'\nspec:\n")


def note(minute, text):
    return f"\n## Transition note (2026-06-15T12:{minute:02}:00+00:00)\n\n{text}\n"


@pytest.mark.parametrize("their_newline", ["\r", "\n"])
def test_files_with_bare_carriage_returns_merge_like_any_other(merge, their_newline):
    base, ours = (item(body="Text", **fields).replace("\n", "\r") for fields in ({}, {"title": "Ours"}))
    theirs = item(body="Text", priority="high").replace("\n", their_newline)
    assert merge(base, ours, theirs) == item(body="Text", title="Ours", priority="high").replace("\n", "\r")


def test_neighbouring_fields_merge_and_our_bytes_stay(merge):
    def laid_out(text):
        return "\ufeff" + text.replace("kind: WorkItem", 'kind:   "WorkItem"  # ours').replace("\n", "\r\n")

    merged = merge(item(title="Old"), laid_out(item(title="New")), item(title="Old", state="review", body="Text"))
    assert merged == laid_out(item(title="New", state="review", body="Text"))


def test_a_comment_that_they_added_is_kept(merge):
    def commented(text):
        return text.replace("  state:", "  # theirs\n  state:")

    merged = merge(item(), item(title="New"), commented(item(state="review")))
    assert merged == commented(item(title="New", state="review"))


def test_the_later_update_wins_in_any_time_zone(merge):
    early, late = "2026-06-15T13:00:00+02:00", "2026-06-15T12:00:00+00:00"
    assert merge(item(), updated(item(), early), updated(item(), late)) == updated(item(), late)
    assert merge(item(), updated(item(), late), updated(item(), early)) == updated(item(), late)


def test_work_started_on_both_sides_started_at_the_earlier_time(merge):
    early, late = (item(state="in-progress", started_at=f"2026-06-{day}T12:00:00+00:00") for day in (14, 15))
    assert merge(item(), late, early) == early


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (None, ["A"], ["B", "A"], ["A", "B"]),
        (["A", "B"], ["B", "C"], ["A", "B", "D"], ["B", "C", "D"]),
        (["A"], ["B"], ["C"], ["B", "C"]),
        (["A"], None, ["A", "B"], ["B"]),
        (["A", "B"], ["A"], ["B"], None),
        (["A", "B"], ["A", "B", "C"], ["B", "A"], ["B", "A", "C"]),
        (["do a", "do b"], ["do a", "do b", "do c"], ["do A", "do b"], ["do A", "do b", "do c"]),
        ([{"n": 1}], [{"n": 1}, {"n": 1}], [{"n": 1}, {"n": 2}], [{"n": 1}, {"n": 1}, {"n": 2}]),
        ({"a": 1, "b": 1}, {"a": 2, "b": 1, "c": {"x": 1}}, {"a": 1, "c": {"y": 1}}, {"a": 2, "c": {"x": 1, "y": 1}}),
        ({"a": 1}, None, {"a": 1, "b": 1}, {"b": 1}),
        ("a\nb\nc\nd\n", "A\nb\nc\nd\n", "a\nb\nc\nD\n", "A\nb\nc\nD\n"),
    ],
)
def test_both_sides_changes_to_one_field_are_united(merge, base, ours, theirs, merged):
    assert merge(item(field=base), item(field=ours), item(field=theirs)) == item(field=merged)


def test_labels_merge_by_key(merge):
    assert merge(item(), item(labels={"a": "x"}), item(labels={"b": "y"})) == item(labels={"a": "x", "b": "y"})


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("a", None, "b"),
        ("a", "b", None),
        (None, "2026-01-01", "2026-01-02"),
        (["do it"], ["do it now"], ["do it later"]),
        ([{"option": "a", "why": "x"}], None, [{"option": "a", "why": "y"}]),
        ({"a": 1}, None, {"a": 2}),
        ("a\nb\n", "A\nb\n", "Z\nb\n"),
    ],
)
def test_changes_that_contradict_each_other_conflict(merge, base, ours, theirs):
    assert "<<<<<<< ours" in merge(item(field=base), item(field=ours), item(field=theirs), conflicts=True)


def test_conflict_markers_enclose_the_disputed_field_alone(merge):
    ours = updated(item(state="in-progress", title="New"), "2026-06-14")
    theirs = updated(item(state="cancelled", priority="low"), "2026-06-15")
    markers = "<<<<<<< ours\n  state: in-progress\n=======\n  state: cancelled\n>>>>>>> theirs\n"
    expected = updated(item(title="New", priority="low"), "2026-06-15").replace("  state: backlog\n", markers)
    assert merge(item(), ours, theirs, conflicts=True) == expected


@pytest.mark.parametrize(
    ("body", "edited"), [("", ""), ("Text", "Edited"), ("Text\n" + note(0, "A"), "Text\n" + note(0, "B"))]
)
def test_notes_added_on_both_sides_follow_the_text_in_order_of_time(merge, body, edited):
    base, edited = item(body=body.strip()), item(body=edited.strip())
    merged = merge(base, base + note(1, "Both") + note(3, "Ours"), edited + note(1, "Both") + note(2, "Theirs"))
    assert merged == edited + note(1, "Both") + note(2, "Theirs") + note(3, "Ours")


def test_a_conflict_in_the_body_leaves_the_fields_merged(merge):
    merged = merge(item(body="Old"), item(body="Ours", title="New"), item(body="Theirs", state="review"), True)
    assert merged == item(title="New", state="review", body="<<<<<<< ours\nOurs\n=======\nTheirs\n>>>>>>> theirs")


def test_an_entity_that_both_sides_made_merges_too(merge):
    merged = merge("", item(created="2026-02-01", priority="low"), item(created="2026-01-01", type="bug"))
    assert Document.parse(merged).data == Document.parse(item(created="2026-01-01", priority="low", type="bug")).data


@pytest.mark.parametrize(
    "head",
    [b"# Plain\n", b"---\ntitle: No entity\n---\n", b"---\napiVersion: [\n---\n", "Pas d'UTF-8 é\n".encode("latin-1")],
)
def test_what_is_not_a_readable_entity_gets_an_ordinary_text_merge(merge, head):
    assert merge(head + b"a\nb\nc\n", head + b"A\nb\nc\n", head + b"a\nb\nC\n").endswith("A\nb\nC\n")
    assert "<<<<<<<" in merge(head + b"a\nb\n", head + b"A\nb\n", head + b"a\nB\n", conflicts=True)


def test_binary_files_are_left_as_ours_in_conflict(merge):
    assert merge(b"\0base", b"\0ours", b"\0theirs", conflicts=True) == "\0ours"


@pytest.mark.parametrize("minutes", [(1, 2), (1, 1)], ids=["apart", "at once"])
def test_a_note_that_reached_both_sides_by_different_ways_is_kept_once(merge, minutes):
    first, second = note(minutes[0], "First"), note(minutes[1], "Second")
    merged = merge(item() + second, item() + first + second, item() + second + first)
    assert merged == item() + first + second


@pytest.mark.parametrize("swapped", [False, True])
def test_a_new_entity_that_git_takes_for_a_rename_gets_none_of_the_old_ones_changes(merge, swapped):
    new = entity_text("BACK-new", title="Work BACK-a", created="2026-02-01T10:00:00+00:00")
    sides = [new, item(body="Done at last")]
    assert merge(item(), *(sides[::-1] if swapped else sides), conflicts=True) == new


def test_an_entity_that_was_really_renamed_gets_the_other_sides_changes(merge):
    renamed = item().replace("id: BACK-a", "id: BACK-b\n  former_ids: [BACK-a]")
    assert merge(item(), renamed, item(body="Text")) == renamed + "\nText\n"
