"""Collections of texts, and questions about them whose answers other people labelled. Nothing of them is kept here.

- GitBugs, by Avinash Patil (github.com/av9ash/gitbugs, CC BY 4.0): Hadoop's bug reports, and which are duplicates.
- LoCoMo, by Adyasha Maharana and others (github.com/snap-research/locomo): ten long dialogues, with questions and
  the conversations that hold their evidence.
"""

import csv
import json
import re
import zipfile
from pathlib import Path
from typing import NamedTuple


class Text(NamedTuple):
    title: str
    body: str


class Question(NamedTuple):
    text: str
    answers: frozenset[str]  # the keys of the texts that it should find


class Collection(NamedTuple):
    texts: dict[str, Text]
    questions: list[Question]


def hadoop(gitbugs: Path) -> tuple[dict[str, Text], list[tuple[str, str]]]:
    """The reports by their numbers, oldest first, and the pairs of duplicates, the older first."""
    csv.field_size_limit(1 << 24)
    rows = sorted(_rows(gitbugs / "hadoop/hadoop_bugs.csv"), key=lambda row: row["Issue id"])
    reports = {row["Issue id"]: Text(row["Summary"].strip(), row["Description"].replace("\r", "")) for row in rows}
    pairs = {
        tuple(sorted([row["Issue id"], other]))
        for row in _rows(gitbugs / "hadoop/hadoop_bugs-combined.csv")
        for other in row["Duplicate id"].replace(",", " ").split()
    }
    return reports, sorted(pair for pair in pairs if reports.keys() >= set(pair))


def twins(reports: dict[str, Text], pairs: list[tuple[str, str]]) -> Collection:
    """The first of each pair is taken out, and its title asks for the second."""
    taken = {first for first, _ in pairs}
    kept = {number: report for number, report in reports.items() if number not in taken}
    questions = [Question(reports[first].title, frozenset([second])) for first, second in pairs if second in kept]
    return Collection(kept, questions)


def dialogues(locomo: Path) -> list[Collection]:
    """A text for each dated conversation. The dialogues are in the order of their numbers."""
    with zipfile.ZipFile(locomo / "data/locomo10.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".json"))
        return [_dialogue(json.loads(archive.read(name))) for name in names]


def _dialogue(data: dict) -> Collection:
    texts = {
        session[1]: Text(
            f"{data['speaker_a']} and {data['speaker_b']}, {data[f'{key}_date_time']}",
            "\n\n".join(f"{turn['speaker']}: {turn['text']}" for turn in turns),
        )
        for key, turns in data.items()
        if (session := re.fullmatch(r"session_(\d+)", key))
    }
    questions = [
        Question(asked["question"], frozenset(evidence))
        for asked in data["qa"]
        if (evidence := re.findall(r"D:?(\d+):", " ".join(asked["evidence"])))
    ]
    return Collection(texts, questions)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
