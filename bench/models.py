"""Running pkd with the user's model for search by meaning, or without one."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from bench.clients import PKD, Client, Stdio
from pkd.search.model_folder import card_in, model_folder


def each_way() -> Iterator[str]:
    """Daemons that start meanwhile search in the way that is named."""
    with patch.dict(os.environ, PKD_MODEL_DIR=os.devnull):
        yield "words"
    if card_in(model_folder()):
        yield "words and meaning"


@contextmanager
def embedded(root: Path) -> Iterator[Client]:
    """A client, once every entity has its vectors."""
    client = Stdio(f"{PKD} mcp", root)
    try:
        client("stats")
        until_embedded(client)
        yield client
    finally:
        client.close()


def until_embedded(client: Client) -> None:
    while (embedder := client("gateway_health").get("embedder", {"waiting": 0}))["waiting"] != 0:
        assert not embedder["problem"], embedder["problem"]
        time.sleep(0.2)
