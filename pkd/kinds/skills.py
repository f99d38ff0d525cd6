"""Skills: the SKILL.md manifests under context/skills/."""

from pkd.index.filters import newest_first
from pkd.index.reader import Row
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.schema.validate import violations
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited, moved

domain = Domain("skill-management")

SKILL = "Skill"


@domain.write(creates=True)
def create_skill(
    tx: Transaction,
    name: str,
    description: str,
    category: str = "processkit",
    version: str = "1.0.0-alpha.1",
    layer: int | None = None,
    body: str = "",
) -> Json:
    """Write a new skill's SKILL.md, as a draft. The body holds its instructions."""
    spec = present(name=name, description=description, category=category, version=version, layer=layer)
    return {"id": tx.create(SKILL, spec, body).id}


@domain.write()
def update_skill(tx: Transaction, name: str, updates: Json) -> Json:
    """Change fields of a skill's manifest, such as description, version or uses."""
    if fixed := sorted(updates.keys() & {"id", "name", "state", "created", "apiVersion"}):
        raise InvalidArgument(f"A skill's {fixed[0]} is not changed this way.", "Use transition_skill for the state.")
    return edited(tx, tx.open(_skill(tx, name).id), **updates)


@domain.write()
def transition_skill(tx: Transaction, name: str, to_state: str) -> Json:
    """Make a skill active, deprecated or retired."""
    return moved(tx, tx.open(_skill(tx, name).id), to_state)


@domain.read()
def get_skill(view: View, name: str) -> Json:
    """Read a skill's manifest, and what is invalid in it. get_entity adds its instructions."""
    row = _skill(view, name)
    return flat(view, "spec")(row) | {"validation_errors": [each.message for each in violations(view.load(row))]}


@domain.read()
def list_skills(
    view: View, category: str | None = None, state: Several | None = None, limit: int = 200, cursor: str | None = None
) -> Json:
    """List the project's skills, to find one for the task at hand."""
    filters = filters_for(view, {"category": category}, kind=SKILL, state=state)
    return page(view, filters, limit, cursor, flat(view, "name category version state"))


def _skill(view: View, name: str) -> Row:
    found = view.find(f"SKILL-{name}") or next(
        newest_first(view.index, filters_for(view, {"name": name}, kind=SKILL)), None
    )
    return found or view.row(name, SKILL)
