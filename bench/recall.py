"""How often search has the right answers in its first five, in percent; and how often a create names a duplicate.

`--gitbugs` and `--locomo` are checkouts of the collections in labelled.py. The questions about processkit's tree,
and their answers, are model-labelled; an answer is the token of an id, or a whole id.
"""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import mean

from bench import labelled, models, trees
from bench.clients import Client
from bench.labelled import Collection, Text
from bench.measure import Figures, Table
from pkd.index.words import phrase, words_in
from pkd.model.document import Document
from pkd.model.forms import API_VERSION

QUESTIONS = Path(__file__).with_name("questions.jsonl")


def run(real: list[Path], gitbugs: Path | None, locomo: Path | None) -> Table:
    groups: dict[str, list[Collection]] = {}
    if gitbugs:
        reports, pairs = labelled.hadoop(gitbugs)
        groups["Hadoop"] = [labelled.twins(reports, each) for each in (pairs, [pair[::-1] for pair in pairs])]
    if locomo:
        dialogues = labelled.dialogues(locomo)
        groups |= {"LoCoMo, the five tuned on": dialogues[:5], "LoCoMo, the five held out": dialogues[5:]}
    table = {"plain BM25": _recalls(groups, _by_plain_bm25)}
    for way in models.each_way():
        table[way] = _recalls(groups, _by_pkd)
        for tree in (each for each in real if each.name == "processkit"):
            table[way] |= _processkit(tree)
        if gitbugs and way == "words":  # a create never asks the model
            table[way] |= _named_on_create(reports, pairs)
    return table


def _recalls(groups: dict[str, list[Collection]], first_fives) -> Figures:
    """A question with several answers counts by the share of them that is found."""
    shares = {
        name: [
            len(question.answers.intersection(found)) / len(question.answers)
            for collection in collections
            for question, found in zip(collection.questions, first_fives(collection), strict=True)
        ]
        for name, collections in groups.items()
    }
    if both_halves := [share for name in shares if name.startswith("LoCoMo") for share in shares[name]]:
        shares["LoCoMo, all ten"] = both_halves
    return {f"{name} ({len(each):,})": 100 * mean(each) for name, each in shares.items()}


def _by_pkd(collection: Collection) -> list[list[str]]:
    with trees.project() as root:
        _write(root, collection.texts.items())
        with models.embedded(root) as client:
            return [list(map(_key, _first_five(client, question.text))) for question in collection.questions]


def _by_plain_bm25(collection: Collection) -> list[list[str]]:
    """SQLite's, with stemming, over any of the question's words."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5 (key UNINDEXED, title, body, tokenize = porter)")
        index.executemany("INSERT INTO texts VALUES (?, ?, ?)", [(k, *text) for k, text in collection.texts.items()])
        best = "SELECT key FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 5"
        matches = (" OR ".join(map(phrase, words_in(question.text))) for question in collection.questions)
        return [[key for (key,) in index.execute(best, [match])] for match in matches]


def _processkit(tree: Path) -> Figures:
    questions = list(map(json.loads, QUESTIONS.read_text().splitlines()))
    with trees.project(tree) as root, models.embedded(root) as client:
        found = [_first_five(client, asked["question"]) for asked in questions]
        client("create_archive", dry_run=False)
        once_packed = [_first_five(client, asked["question"]) for asked in questions]

    def answered(first: int) -> float:
        pairs = zip(questions, found, strict=True)
        return 100 * mean(
            any(part in each for part in asked["answers"] for each in ids[:first]) for asked, ids in pairs
        )

    return {
        f"processkit ({len(questions)})": answered(5),
        "processkit, in first place": answered(1),
        "processkit, the same five once packed": 100 * mean(map(list.__eq__, found, once_packed)),
    }


def _named_on_create(reports: dict[str, Text], pairs: list[tuple[str, str]]) -> Figures:
    """The reports are filed in their order, and none is ever closed."""
    with trees.project() as root, models.embedded(root) as client:
        replies = {number: client("create_workitem", title=report.title) for number, report in reports.items()}
    named = {number: [row["id"] for row in reply["similar"]] for number, reply in replies.items()}
    others = reports.keys() - {later for _, later in pairs}
    return {
        f"a create names its duplicate ({len(pairs)})": 100 * mean(replies[a]["id"] in named[b] for a, b in pairs),
        f"a create with none names something ({len(others):,})": 100 * mean(bool(named[each]) for each in others),
    }


def _first_five(client: Client, text: str) -> list[str]:
    return [row["id"] for row in client("search_entities", text=text, limit=5)["result"]]


def _write(root: Path, texts: Iterable[tuple[str, Text]]) -> None:
    for key, text in texts:
        metadata = {"id": f"BACK-{key}", "created": "2025-01-01T00:00:00+00:00"}
        spec = {"title": text.title, "state": "backlog"}
        data = {"apiVersion": API_VERSION, "kind": "WorkItem", "metadata": metadata, "spec": spec}
        trees.write(root / f"context/workitems/BACK-{key}.md", Document.new(data, text.body).text)


def _key(entity_id: str) -> str:
    return entity_id.removeprefix("BACK-")
