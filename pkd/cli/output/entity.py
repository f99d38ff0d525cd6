"""How one entity looks."""

import re
from typing import NamedTuple

from pkd.cli.invocation import Invocation
from pkd.cli.output.comments import say_comments
from pkd.cli.output.commits import say_commits
from pkd.cli.output.layout import say_cut, say_markdown, say_wrapped
from pkd.cli.output.rows import headline, is_worth_drawing, kind_of, person
from pkd.cli.output.terminal import Styled, bold, dim, hint, lines_of, say, say_fields, state
from pkd.cli.output.wording import relation_label, relative_time, tree_name, value_text
from pkd.client.client import Json
from pkd.model.criteria import Criterion, criteria_in
from pkd.model.values import as_list

_LONGEST_INLINE = 80
_SHOWN_APART = ("state", "children", "blocked_by")
# The section that pkd writes criteria into, while it holds nothing else.
_LISTED_CRITERIA = re.compile(
    r"^#+ Acceptance criteria\n++(?:- \[[ xX]\] \S.*+\n*+)++(?=#|\Z)", re.MULTILINE | re.IGNORECASE
)


class Links(NamedTuple):
    """Pages of traverse_relations."""

    children: Json
    blockers: Json
    outgoing: Json
    incoming: Json


def say_entity(pkd: Invocation, entity: Json, body: str, links: Links) -> None:
    description = entity["spec"].get("description")
    is_text = isinstance(description, str) and description != entity["title"]
    prose = [description if is_text else "", body]

    _say_heading(entity)
    _say_elsewhere(pkd, entity)
    _say_fields(pkd, entity, besides=[description if is_text else "", body.strip()])
    for text in dict.fromkeys(map(_without_listed_criteria, prose)):
        if text:
            say()
            say_markdown(text)
    say_criteria(criteria_in(prose))
    _say_children(pkd, entity["progress"], links.children)
    _say_blockers(pkd, links.blockers)
    _say_links(pkd, [links.outgoing, links.incoming])
    say_commits(entity)
    say_comments(pkd, entity["comments"], entity.get("more_comments"))
    say()
    say(dim(pkd.path(entity["storage_location"] or entity["path"])))


def _without_listed_criteria(text: str) -> str:
    """They are shown apart, with their numbers. In a code block, the same lines are no criteria."""
    rest = _LISTED_CRITERIA.sub("", text, count=1)
    return (rest if rest != text and len(criteria_in([rest])) < len(criteria_in([text])) else text).strip()


def _say_fields(pkd: Invocation, entity: Json, besides: list[str]) -> None:
    shown_already: tuple[object, ...] = (entity["title"], *besides, "", [], {}, None)
    spec = {
        name: value for name, value in entity["spec"].items() if name not in _SHOWN_APART and value not in shown_already
    }
    if labels := entity["labels"].items():
        spec["labels"] = [key if value is True else f"{key}={value_text(value)}" for key, value in labels]
    texts = {name: pkd.names.in_text(value_text(value)) for name, value in spec.items()}
    long = [name for name, text in texts.items() if "\n" in text or len(text) > _LONGEST_INLINE]
    if len(texts) > len(long):
        say()
        say_fields({name: text for name, text in texts.items() if name not in long})
    for name in long:
        say()
        say(bold(name))
        for item in as_list(spec[name]):
            _say_value(item, is_item=isinstance(spec[name], list))


def _say_heading(entity: Json) -> None:
    times = [f"{name} {age}" for name in ("created", "updated") if (age := relative_time(entity[name]))]
    facts = " · ".join([kind_of(entity), *times, *(["archived"] if entity["storage_location"] else [])])
    say_wrapped(bold(entity["title"] or entity["id"]))
    say(Styled(entity["id"], "cyan"))
    say(*([state(entity["state"]), dim(" · ")] if entity["state"] else []), dim(facts))
    if drift := entity.get("drift"):
        say(Styled(f"Changed outside the tools ({drift}); see `pkd drift`.", "red"))
    if lost := entity.get("incomplete"):
        say_wrapped(Styled(lost, "red"))


def _say_elsewhere(pkd: Invocation, entity: Json) -> None:
    for place in entity.get("elsewhere", ()):
        what = "Only" if entity.get("only_elsewhere") else (place["state"] or "changed").capitalize()
        facts = [place["assignee"] and person(pkd.names, place["assignee"]), relative_time(place["changed"])]
        say_wrapped(Styled(f"{what} on {tree_name(place)}", "yellow"), dim(f" · {' · '.join(filter(None, facts))}"))


def _say_value(value: object, *, is_item: bool) -> None:
    if isinstance(value, dict):
        value = "\n".join(f"{key}: {value_text(item)}" for key, item in value.items())
    for position, line in enumerate(lines_of(value_text(value))):
        say_wrapped("- " * (is_item and not position), line, indent=4 if is_item and position else 2)


def say_criteria(criteria: list[Criterion]) -> None:
    if criteria:
        say()
        say(bold("Criteria"), dim(f"  {sum(each.done for each in criteria)}/{len(criteria)} done"))
    for each in criteria:
        say_wrapped(f"{each.number}. ", Styled("[x] ", "green") if each.done else "[ ] ", each.text, indent=2)


def _say_children(pkd: Invocation, progress: Json | None, page: Json) -> None:
    if page["result"]:
        say()
        say(bold("Children"), _progress(progress, " done"))
    for row in page["result"]:
        say_cut("  ", *headline(pkd, row), _progress(pkd.names.entity(row["id"]).get("progress")))
    if page["next_cursor"]:
        hint("  There are more; `pkd list --all --in ID` shows them.")


def _progress(progress: Json | None, word: str = "") -> Styled:
    return dim(f"  {progress['done']}/{progress['total']}{word}" if progress else "")


def _say_blockers(pkd: Invocation, page: Json) -> None:
    if page["result"]:
        say()
        say(bold("Blocked by"))
    for row in page["result"]:
        say_cut("  ", *headline(pkd, row))
    if page["next_cursor"]:
        hint("  There are more; `pkd graph` shows them.")


def _say_links(pkd: Invocation, pages: list[Json]) -> None:
    rows = [row for page in pages for row in page["result"] if is_worth_drawing(row)]
    links = [(relation_label(row["relation"], row["direction"]), row) for row in rows]
    links = [(label, row) for label, row in links if label not in ("child", "blocked by")]
    if links:
        say()
        say(bold("Links"))
    width = max((len(label) for label, _ in links), default=0)
    for label, row in links:
        say_cut(dim(f"  {label:<{width}}  "), *headline(pkd, row))
    if any(page["next_cursor"] for page in pages):
        hint("  There are more; `pkd graph` shows them.")
