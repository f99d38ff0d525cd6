"""Comments and handovers, on any entity."""

import re
from itertools import chain

from pkd.index import comments
from pkd.index.comments import Comment
from pkd.index.reader import Reader, Row
from pkd.model.advice import Advice
from pkd.model.comments import COMMENTED, HANDED_OVER, WITHDRAWN, is_comment
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import InvalidArgument
from pkd.model.ids import ID_IN_TEXT
from pkd.model.text import LINE_END
from pkd.model.values import Json, counted, one_line, present, trimmed
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.paging import checked_limit

domain = Domain("event-log")

_LATEST = 10
_LATEST_CHARACTERS = 5000
_OPENING_BLANK_LINES = re.compile(r"\A\s*\n")


@domain.write(common=True, creates=True, in_loop=True, seldom=("idempotency_key",))
def add_comment(tx: Transaction, id: str, text: str, handover: bool = False) -> Json:
    """Comment on any entity. Before you stop unfinished work, leave a handover."""
    if not trimmed(text):
        raise InvalidArgument("text: it is blank.", "Give the words of the comment.", field="text")
    row = tx.row(id)
    tx.check_revision(row)
    text = _OPENING_BLANK_LINES.sub("", LINE_END.sub("\n", text)).rstrip()
    # The words stay out of the summary, which listings show even after a withdrawal.
    summary = f"{'Handover' if handover else 'Comment'} on: {one_line((row.title or row.id)[:200])}"
    entry = tx.record(HANDED_OVER if handover else COMMENTED, summary, row.id, {"text": text})
    private = next((match[0] for match in ID_IN_TEXT.finditer(text) if tx.is_private(match[0])), None)
    if private and not tx.is_private(row.id):
        tx.warnings.append(f"The comment names the private {private}, so it stays out of git.")
    return {"id": row.id, "comment": entry.id}


@domain.read()
def list_comments(view: View, id: str, limit: int = 10, cursor: str | None = None) -> Json:
    """List an entity's comments and handovers, newest first, each in full."""
    view, row = view.row_anywhere(id)
    found = comments_on(view, row.id, (limit := checked_limit(limit)) + 1, cursor)
    last = found[limit - 1] if len(found) > limit else None
    return {
        "result": [comment_json(view, comment) for comment in found[:limit]],
        "total": _count_on(view, row.id),
        "next_cursor": last and f"{last.timestamp}|{last.id}",
    }


def comments_on(
    view: View, entity_id: str, limit: int, cursor: str | None = None, *, handovers: bool = False
) -> list[Comment]:
    """Newest first, from this tree and the others."""
    names = view.names([entity_id])
    found = (
        comments.latest_on(index, names, limit, cursor, handovers=handovers) for index in _indexes(view, entity_id)
    )
    return sorted(chain(*found), key=lambda comment: (comment.timestamp, comment.id), reverse=True)[:limit]


def withdraw_comment(tx: Transaction, log_id: str) -> str | None:
    """Hide a comment or handover wherever comments are shown or searched. Its own log entry stays. Returns the id
    of the entry that withdraws it; None if it was withdrawn already."""
    row = tx.row(log_id, LOG_ENTRY)
    comment = tx.load(row)
    if not is_comment(comment.text_of("event_type")):
        raise InvalidArgument(f"{row.id} is not a comment.", "Give the id that the comment is shown with.", id=row.id)
    is_pending = any(each.event_type == WITHDRAWN and each.details.get("comment") == row.id for each in tx.entries)
    if is_pending or comments.is_withdrawn(tx.index, row.id):
        return None
    tx.wrote.add(row.id)
    return tx.log(WITHDRAWN, "Withdrew a comment", comment.text_of("subject"), comment=row.id).id


def latest_comments(view: View, row: Row, *, besides: str | None = None) -> Json:
    """`comments`, oldest first and bounded in size; `comment_count`; and `more_comments` if any word is left out.
    `besides` is the id of one that the caller gives in full by itself."""
    shown: list[Json] = []
    room = _LATEST_CHARACTERS
    for comment in comments_on(view, row.id, _LATEST):
        if comment.id == besides:
            continue
        if len(comment.text) > room:
            shown += (
                [] if shown else [comment_json(view, comment) | {"text": comment.text[:room] + "…", "shortened": True}]
            )
            break
        shown.append(comment_json(view, comment))
        room -= len(comment.text)
    total = _count_on(view, row.id)
    latest: Json = {"comments": shown[::-1], "comment_count": total}
    if left := total - bool(besides) - sum("shortened" not in each for each in shown):
        cut = f"{counted(left, 'comment is', 'comments are')} left out or shortened."
        latest["more_comments"] = Advice(
            f"{cut} list_comments(id) gives all, through read_gateway_tool.", f"{cut} `pkd show --comments` gives all."
        )
    return latest


def comment_json(view: View, comment: Comment) -> Json:
    said: Json = {"id": comment.id, "actor": comment.actor, "timestamp": comment.timestamp, "text": comment.text}
    tree = view.elsewhere.said_in.get(comment.id)
    return said | present(handover=comment.is_handover or None, elsewhere=tree and tree._asdict())


def _count_on(view: View, entity_id: str) -> int:
    return sum(comments.count_on(index, view.names([entity_id])) for index in _indexes(view, entity_id))


def _indexes(view: View, entity_id: str) -> list[Reader]:
    abroad = view.abroad if entity_id in view.elsewhere.tidings else None
    return [view.index, abroad.index] if abroad else [view.index]
