"""What each conversation has been told, so that it hears of a decision once. A new daemon tells it again."""

_CONVERSATIONS = 1000

Version = tuple[str, str]  # an entity's id and digest

_TOLD: dict[tuple[str, str], set[Version]] = {}  # by a project's root and a conversation; the latest last


def told_to(root: str, conversation: str | None) -> set[Version]:
    """For the caller to add to. Nothing is kept for a conversation without a name."""
    if not conversation:
        return set()
    told = _TOLD[root, conversation] = _TOLD.pop((root, conversation), set())
    if len(_TOLD) > _CONVERSATIONS:
        del _TOLD[next(iter(_TOLD))]
    return told
