"""What an import brings, as both the log and the command say it."""

from pkd.model.values import counted


def in_words(items: int, comments: int, changed_items: int) -> str:
    """Such as `2 items, 1 comment and changes to 5 items`."""
    told = {
        counted(items, "item"): items,
        counted(comments, "comment"): comments,
        f"changes to {counted(changed_items, 'item')}": changed_items,
    }
    *others, last = [words for words, count in told.items() if count] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last
