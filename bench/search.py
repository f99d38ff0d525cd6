"""What search costs, by words alone and with the model. Embedding 100,000 entities takes half an hour."""

import os
import random
import signal
import time
from pathlib import Path

from bench import models, race, trees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, cpu_seconds, median_ms, megabytes, timed_ms
from bench.trees import Item


def run(sizes: list[int], seed: int) -> Table:
    table = Table()
    for size in sizes:
        items = trees.generate(size, seed)
        for way in models.each_way():
            with trees.project() as root:
                for item in items:
                    trees.write_item(root, item)
                table[f"{size:,}, {way}"] = measure(root, items)
    return table


def measure(root: Path, items: list[Item]) -> Figures:
    sample = random.Random(0).sample([item for item in items if item.state == "backlog"], 100)
    start = time.perf_counter()
    client = Stdio(f"{PKD} mcp", root)
    try:
        client("search_entities", text=sample[0].marker)
        figures: Figures = {"first open": (time.perf_counter() - start) * 1000}
        models.until_embedded(client)
        if embedder := client("gateway_health")["embedder"]["pid"]:
            figures["embedding all, CPU s"] = cpu_seconds(embedder)
        figures |= _questions(client, sample) | race.calls(race.ENTITIES, client, sample)
        if embedder:
            figures["embedder, MB"] = megabytes(embedder)
            figures["vectors, MB"] = sum(path.stat().st_size for path in root.glob(".pkd/vectors-*")) / 1e6
            models.until_embedded(client)
            os.kill(embedder, signal.SIGKILL)  # it is gone, as after a time without work
            figures["question that starts the embedder"] = timed_ms(lambda: _ask(client, _question(sample[0])))
        return figures
    finally:
        client.close()


def _questions(client: Client, sample: list[Item]) -> Figures:
    return {
        "question": median_ms(lambda item: _ask(client, _question(item)), sample, "Item"),
        "question of the commonest words": median_ms(lambda item: _ask(client, _common_question(item)), sample, "Item"),
        "question with a filter": median_ms(lambda item: _ask(client, _question(item), state="done"), sample, "Item"),
        "mistyped word": median_ms(lambda item: _ask(client, f"{_rarest(item)[:3]}x{_rarest(item)[4:]}"), sample),
        "find_similar": median_ms(lambda item: client("find_similar", id=item.id), sample, "Item"),
    }


def _ask(client: Client, text: str, **filters: str) -> dict:
    return client("search_entities", text=text, limit=10, **filters)


def _question(item: Item) -> str:
    """Five of its words, common and rare as they come."""
    return "Why does the {} {} of a {} need {} {}?".format(*item.words.split()[10:15])


def _common_question(item: Item) -> str:
    return "Why does the {} {} need a {}?".format(*random.Random(item.number).sample(trees.COMMON, 3))


def _rarest(item: Item) -> str:
    return max(item.words.split(), key=len)
