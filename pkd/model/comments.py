"""Comments are log entries. So are the notes and handovers that log_event and processkit write, which count too."""

from pkd.model import yaml_write
from pkd.model.seals import RESERVED_DETAILS
from pkd.model.values import Json, as_text

COMMENTED = "comment.added"
HANDED_OVER = "comment.handover"
WITHDRAWN = "comment.withdrawn"  # hides the entry that `details.comment` names
OWN_EVENTS = (COMMENTED, HANDED_OVER)
HANDOVER_EVENTS = (HANDED_OVER, "session.handover")


def is_comment(event_type: str | None) -> bool:
    return event_type in (COMMENTED, *HANDOVER_EVENTS) or (event_type or "").endswith(".note")


def comment_text(spec: Json) -> str:
    """Every word of a comment's log entry. A logged note is its summary, and then its details under their names."""
    details = spec.get("details")
    named = details if isinstance(details, dict) else {"details": details}
    if spec.get("event_type") in OWN_EVENTS and isinstance(text := named.get("text"), str):
        return text
    told = {
        name: value for name, value in named.items() if name not in RESERVED_DETAILS and value not in (None, "", [])
    }
    paragraphs = [as_text(spec.get("summary") or ""), *(_paragraph(name, value) for name, value in told.items())]
    return "\n\n".join(filter(None, paragraphs))


def _paragraph(name: str, value: object) -> str:
    label = name.replace("_", " ")
    if isinstance(value, list):
        return "\n".join([f"{label}:", *("- " + _spelled(item).replace("\n", "\n  ") for item in value)])
    return f"{label}:\n{_spelled(value)}" if isinstance(value, dict) else f"{label}: {_spelled(value)}"


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return yaml_write.dump(value).rstrip()
    return yaml_write.inline(value) if isinstance(value, list) else as_text(value).strip()
