"""How often search puts a right answer in its first five, for plain questions about processkit's own tree.

The questions and their answers are model-labelled. An answer is the token of an id, or a whole id.
"""

import json
from pathlib import Path

from bench import trees
from bench.clients import PKD, Stdio
from bench.measure import Table

QUESTIONS = Path(__file__).with_name("questions.jsonl")


def run(real: list[Path]) -> Table:
    table = Table()
    for tree in (each for each in real if each.name == "processkit"):
        with trees.project(tree) as root:
            client, ranks = Stdio(f"{PKD} mcp", root), []
            for asked in map(json.loads, QUESTIONS.read_text().splitlines()):
                found = [row["id"] for row in client("search_entities", text=asked["question"], limit=5)["result"]]
                right = [rank for rank, each in enumerate(found, 1) if any(part in each for part in asked["answers"])]
                ranks += right[:1]
            client.close()
        count = len(QUESTIONS.read_text().splitlines())
        table[tree.name] = {
            "questions": count,
            "recall at 1": ranks.count(1) / count,
            "recall at 5": len(ranks) / count,
        }
    return table
