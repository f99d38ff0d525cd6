"""Labels as people and models give them: a mapping, a list, a word, or words with commas."""

from typing import Any

from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, as_list, as_text, one_line


def labels_from(given: Any) -> Json:
    """The mapping that is stored. A mapping is taken as it is, and a bare key stands for `key: true`."""
    labels: Json = {}
    for item in as_list(given):
        if isinstance(item, dict):
            labels |= item
        elif isinstance(item, list):
            labels |= labels_from(item)
        elif item is not None:
            labels |= labels_in(as_text(item))
    return labels


def labels_in(text: str) -> list[tuple[str, str | bool]]:
    """Each `key` or `key=value` between commas."""
    labels: list[tuple[str, str | bool]] = []
    for word in filter(None, map(one_line, text.split(","))):
        key, equals, value = (part.strip() for part in word.partition("="))
        if not key:
            raise InvalidArgument(f"The label {word!r:.80} has no key.", "Write key or key=value.", field="labels")
        if not equals and labels and labels[-1][1] is not True:
            problem = f"In {text!r:.80}, {word!r:.80} may be a label or more of the value of {labels[-1][0]}."
            remedy = "Give each label by itself, or a value that holds a comma in a JSON mapping."
            raise InvalidArgument(problem, remedy, field="labels")
        labels.append((key, value if equals else True))
    return labels
