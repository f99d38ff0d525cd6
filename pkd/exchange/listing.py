"""The entities of a listing as whole records, for other programs."""

from pkd.entities.comments import comments_on
from pkd.entities.privacy import Privacy
from pkd.entities.reading import lost_pack
from pkd.index import census
from pkd.index.reader import Row
from pkd.model.edges import BLOCKS, PARENT
from pkd.model.entity import Entity
from pkd.model.errors import LimitExceeded
from pkd.model.values import Json, present
from pkd.rules.bulk import LISTED
from pkd.rules.view import View
from pkd.tools.arguments import Ids
from pkd.tools.definition import Domain

domain = Domain("import")

_EVERY = 1 << 40


@domain.read(slow=True)
def export_entities(view: View, ids: Ids, include_private: bool = False) -> Json:
    """Read up to 10,000 entities as flat records, with their whole text and every comment, to pass them on. Private
    ones, and their ids in others, stay out unless include_private is set."""
    if len(ids) > LISTED:
        raise LimitExceeded(f"An export takes at most {LISTED:,} ids a call.", "Ask for them in parts.")
    view.preload(ids)
    homes = [view.row_anywhere(each) for each in ids]
    privacy = None if include_private else Privacy(view, census.every_entity(view.index))
    records = []
    for home, row in homes:
        entity: Entity | None = home.load(row)
        if entity and privacy:
            entity = None if row.id in privacy.ids else privacy.cleared(entity)
        if entity:
            records.append(_record(home, row, entity, privacy))
    return {"result": records, "withheld_count": len(ids) - len(records)}


def _record(view: View, row: Row, entity: Entity, privacy: Privacy | None) -> Json:
    hidden = privacy.ids if privacy else set()
    # Either end's file may state these.
    parents, blockers = (
        [other.id for other in view.linked(row.id, relation, outgoing=is_outgoing) if other.id not in hidden]
        for relation, is_outgoing in ((PARENT, True), (BLOCKS, False))
    )
    comments = [
        {"actor": each.actor, "timestamp": each.timestamp, "text": privacy.masked(each.text) if privacy else each.text}
        for each in reversed(comments_on(view, row.id, _EVERY))
        if each.id not in hidden
    ]
    own = {"id": row.id, "kind": row.contract, "title": entity.title, "state": entity.state}
    own |= {"created": entity.created, "updated": entity.updated}
    more: Json = {"labels": entity.labels, "former_ids": entity.former_ids, "parent": next(iter(parents), None)}
    more |= {"blocked_by": blockers, "body": entity.body.rstrip("\n"), "comments": comments}
    more["incomplete"] = lost_pack(view, row)
    return present(own | entity.spec | own | {name: value for name, value in more.items() if value})
