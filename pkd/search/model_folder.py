"""Where the user's model is. No file of a project has a say in it."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

WEIGHTS, TOKENIZER = "model.onnx", "tokenizer.json"
CARD = "model.json"  # written last, so a model is installed once it is there


class Card(NamedTuple):
    name: str
    digest: str


def model_folder() -> Path:
    """Not by XDG_DATA_HOME: MCP clients strip it, so an agent's daemon would look elsewhere than `pkd setup` did."""
    named = os.environ.get("PKD_MODEL_DIR", "")
    return Path(named if os.path.isabs(named) else os.path.expanduser("~/.local/share/pkd/model"))


def card_in(folder: Path) -> Card | None:
    """None where no model is installed. An unreadable card matches no files, so its model counts as damaged."""
    try:
        card = json.loads((folder / CARD).read_bytes())
        return Card(str(card["name"]), str(card["digest"]))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError, KeyError):
        return Card("unknown", "")


def digest_of_files(folder: Path) -> str:
    """Raises OSError."""
    digests = hashlib.sha256()
    for name in (WEIGHTS, TOKENIZER):
        with (folder / name).open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return digests.hexdigest()


def is_sound(folder: Path) -> bool:
    """Whether a model is there, and is as it was installed."""
    try:
        return (card := card_in(folder)) is not None and card.digest == digest_of_files(folder)
    except OSError:
        return False
