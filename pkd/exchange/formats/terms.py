"""What the usual words for a status, a type and a priority mean."""

import re

from pkd.exchange.formats.drafts import Term
from pkd.model.lifecycle import CANCELLED, DONE

BACKLOG, IN_PROGRESS, BLOCKED, REVIEW = "backlog", "in-progress", "blocked", "review"
DEFERRED = "deferred"  # no state: work in the first one, which is kept from being ready
NONE = "(none)"


def meanings(words_by_meaning: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in words_by_meaning.items() for word in words.split()}


_STATUSES = meanings(
    {
        BACKLOG: "backlog to-do todo open new pending ready planned",
        IN_PROGRESS: "in-progress inprogress doing started active wip",
        REVIEW: "review in-review reviewing code-review testing in-testing qa",
        BLOCKED: "blocked waiting",
        DEFERRED: "deferred draft icebox someday postponed",
        DONE: "done complete completed closed finished",
        CANCELLED: "cancelled canceled wont-do wontdo wont-fix wontfix skipped rejected abandoned obsolete duplicate",
    }
)
_PRIORITIES = meanings(
    {
        "critical": "critical urgent highest blocker 0 p0",
        "high": "high 1 p1",
        "medium": "medium normal 2 p2",
        "low": "low lowest 3 p3 4 p4",
    }
)


def plain(word: str) -> str:
    """`Won't Do`, `wont_do` and `WONT-DO` are one word."""
    return "-".join(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", word.lower()))) or word


def status_term(word: str | None, known: dict[str, str], unknown: str) -> Term:
    """`known` has the format's own statuses. Any other is a guess: by its word where that is clear, else `unknown`."""
    if word is None:
        return Term(NONE, BACKLOG)
    if meaning := known.get(plain(word)):
        return Term(word, meaning)
    return Term(word, _STATUSES.get(plain(word), unknown), is_guess=True)


def work_terms(status: Term, type_: str | None, priority: str | None) -> dict[str, Term]:
    terms = {"status": status}
    if type_:
        terms["type"] = Term(type_, "feature" if plain(type_) == "enhancement" else plain(type_))
    if priority:
        level = _PRIORITIES.get(plain(priority))
        terms["priority"] = Term(priority, level, is_guess=level is None)
    return terms
