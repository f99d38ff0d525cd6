"""The notices that a new look at the other trees gives rise to."""

from pkd.model import limits
from pkd.model.values import Json, one_line
from pkd.rules.elsewhere import Elsewhere, Tidings
from pkd.rules.holds import loss_message, taken_from_here
from pkd.rules.view import View

_LONGEST_SUMMARY = 300


class Telling:
    def __init__(self) -> None:
        self._lost: set[str] = set()

    def losses(self, view: View) -> list[Json]:
        """Of work that is started here, and newly taken over."""
        elsewhere = view.elsewhere
        taken = {entity_id for entity_id, told in elsewhere.tidings.items() if any(each.taken_over for each in told)}
        suspects = taken | {claim.id for claim in elsewhere.remote_claims.values() if claim.was_own != claim.is_own}
        takers = {entity_id: hold for entity_id in suspects if (hold := taken_from_here(view, entity_id))}
        new, self._lost = takers.keys() - self._lost, set(takers)
        return [{"type": "claim", "ids": [each], "message": loss_message(each, takers[each])} for each in sorted(new)]

    def change(self, before: Elsewhere, after: Elsewhere) -> Json | None:
        known = before.tidings.keys() | after.tidings.keys()
        if not (ids := sorted(each for each in known if _gist(before, each) != _gist(after, each))):
            return None
        named = ids[: limits.IDS_IN_A_NOTICE]
        elsewhere = {each: list(map(_with_summary, after.tidings.get(each, ()))) for each in named}
        return {"type": "change", "ids": named, "count": len(ids), "by_hand": False, "elsewhere": elsewhere}


def _with_summary(told: Tidings) -> Json:
    return told.as_json() | {"summary": one_line((told.entries[-1].text_of("summary") or "")[:_LONGEST_SUMMARY])}


def _gist(elsewhere: Elsewhere, entity_id: str) -> list[tuple[str | None, str]]:
    return [(each.state, each.changed) for each in elsewhere.tidings.get(entity_id, ())]
