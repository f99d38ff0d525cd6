"""Fitting sections of lines into a budget, and saying what did not fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from pkd.model.errors import InvalidArgument
from pkd.model.values import counted
from pkd.tools.prose import Shortened, shortened

GATHERED = 15  # lines of a list, at most

CHARACTERS_A_TOKEN = 4
_LEAST_TOKENS = 50
_FIRST_ROUND = 3  # lines that every section gets before any gets more
_SHORT_LINE = 700  # a longer one waits until every section has had its first lines
_WORTH_STARTING = 120  # characters of a line that cannot be given whole


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[str]
    has_more: bool = False
    the_rest: str = ""  # where to find what is cut


def listing(title: str, lines: Iterable[str], the_rest: str = "", most: int = GATHERED) -> Section:
    gathered = list(islice(lines, most + 1))
    return Section(title, gathered[:most], len(gathered) > most, the_rest)


def passage(title: str, text: str, the_rest: str = "") -> Section:
    return Section(title, [line for line in text.split("\n") if line.strip()], the_rest=the_rest)


def characters_for(budget_tokens: int) -> int:
    if budget_tokens < _LEAST_TOKENS:
        raise InvalidArgument(f"budget_tokens must be at least {_LEAST_TOKENS}.", field="budget_tokens")
    return budget_tokens * CHARACTERS_A_TOKEN


def fitted(heading: str, sections: list[Section], budget: int) -> tuple[str, dict[str, int]]:
    """A text of at most `budget` characters, and by section how many lines at least it leaves out or shortens.
    Every section gets its first lines before any gets the rest, so a long text cannot hide a blocker."""
    sections = [section for section in sections if section.lines]
    shown_heading = shortened(heading, budget // 2)
    heading_is_cut = isinstance(heading, Shortened) or isinstance(shown_heading, Shortened)
    note = ""
    while True:
        reserved = len(note) + 2 if note else 0
        shown = _shown(sections, budget - len(shown_heading) - reserved)
        omitted, cuts = _cuts(sections, shown)
        if heading_is_cut:
            omitted["Title"] = 1
            cuts.append("the title's end")
        note = f"Left out: {'; '.join(cuts)}." if cuts else ""
        if len(note) > budget // 3:
            note = f"Left out: {counted(sum(omitted.values()), 'line')} or more; see `omitted`."
        if not note or len(note) + 2 <= reserved:
            break
    parts = ["\n".join([f"## {each.title}", *lines]) for each, lines in zip(sections, shown, strict=True) if lines]
    return "\n\n".join(filter(None, [shown_heading, *parts, note])), omitted


def _shown(sections: list[Section], room: int) -> list[list[str]]:
    shown: list[list[str]] = [[] for _ in sections]
    for most in (1, _FIRST_ROUND, None):
        for section, taken in zip(sections, shown, strict=True):
            for line in section.lines[len(taken) : most]:
                cost = len(line) + 1 + (0 if taken else len(section.title) + 5)
                if cost <= (min(room, _SHORT_LINE) if most else room):
                    taken.append(line)
                    room -= cost
                    continue
                if not most and (kept := len(line) - (cost - room) - 1) > _WORTH_STARTING:
                    taken.append(Shortened(line[:kept] + "…"))
                    room = 0
                break
    return shown


def _cuts(sections: list[Section], shown: list[list[str]]) -> tuple[dict[str, int], list[str]]:
    omitted, cuts = {}, []
    for section, lines in zip(sections, shown, strict=True):
        left = len(section.lines) - len(lines)
        short = sum(isinstance(line, Shortened) for line in lines)
        if count := left + section.has_more + short:
            omitted[section.title] = count
            missing = "more" if section.has_more else left and counted(left, "line")
            facts = [missing, short and f"{counted(short, 'line')} shortened", section.the_rest]
            cuts.append(f"{section.title} ({', '.join(fact for fact in facts if fact)})")
    return omitted, cuts
