"""The answer of resume_work as a text that fits a budget."""

from collections.abc import Iterator

from pkd.model.ids import short_id
from pkd.model.values import Json
from pkd.tools.prose import person, shortened
from pkd.tools.sections import Section, fitted, listing, passage

_LONGEST_LINE = 600
_LISTS = {"open_blockers": "Open blockers", "parents": "Part of", "also_held": "You also hold"}


def as_text(resumed: Json, budget: int) -> str:
    heading = f"# Your work: {_named(resumed)} [{resumed['state']}] | {resumed['next']}"
    return fitted(heading, list(_sections(resumed)), budget)[0]


def _sections(resumed: Json) -> Iterator[Section]:
    def lines(title: str, texts: Iterator[str]) -> Section:
        return listing(title, (shortened(f"- {text}", _LONGEST_LINE) for text in texts), "resume_work has all")

    if handover := resumed["handover"]:
        yield passage(f"Handover by {person(handover['actor'])}", handover["text"], "resume_work has all")
    yield lines("Open criteria", (f"{each['number']}: {each['text']}" for each in resumed["open_criteria"]))
    yield passage("Text", resumed["text"] or "", "resume_work has all")
    yield lines("Decisions in force", (f"{_named(each)}: {each['decision']}" for each in resumed["decisions"]))
    yield lines("Comments", (f"{person(each['actor'])}: {each['text']}" for each in resumed["comments"]))
    yield lines("Changed by others", (f"{person(each['actor'])}: {each['summary']}" for each in resumed["changes"]))
    for field, title in _LISTS.items():
        yield lines(title, (f"{_named(each)} [{each['state']}]" for each in resumed.get(field, [])))
    yield lines("Commits", (f"{each['sha'][:7]} {each['subject']}" for each in resumed["commits"]))


def _named(row: Json) -> str:
    return f"{shortened(row['title'] or '', _LONGEST_LINE)} ({short_id(row['id'])})"
