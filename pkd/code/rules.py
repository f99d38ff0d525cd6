"""The tool that makes a standing rule, and how the paths of a new rule or decision are stored."""

import textwrap
from typing import Annotated

from pkd.kinds.decisions import DECISION
from pkd.kinds.notes import NOTE
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument
from pkd.model.paths import APPLIES_TO, EVERYTHING, patterns_to_store
from pkd.model.values import Json, as_list, one_line, present, strings_in
from pkd.rules.transaction import Transaction, guard_of_all
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.writing import usual

domain = Domain("code")

_LONGEST_TITLE = 120


@domain.write(creates=True)
def remember(tx: Transaction, text: str, applies_to: Annotated[Several | None, "default: everything"] = None) -> Json:
    """Keep a rule as a note. Every briefing shows it or, with applies_to, get_code_context for those files."""
    if not one_line(text):
        raise InvalidArgument("text: it is empty.", "Say what should be remembered.", field="text")
    words = one_line(text)
    title = words if len(words) <= _LONGEST_TITLE else f"{textwrap.wrap(words[:500], _LONGEST_TITLE - 1)[0]}…"
    spec = present(title=title, body=text, type=usual(tx, NOTE, "type", "reference"))
    return {"id": tx.create(NOTE, spec | {APPLIES_TO: as_list(applies_to) or [EVERYTHING]}, text).id}


@guard_of_all
def paths_from_the_root(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if before is None and after.kind in (DECISION, NOTE) and (given := strings_in(after.spec.get(APPLIES_TO))):
        stored = patterns_to_store(given, str(tx.project.root))
        if stored != given:
            tx.update(after, {APPLIES_TO: stored})
