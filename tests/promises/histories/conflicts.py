"""Git's conflicts, resolved as a careful person would: both sides' changes are kept, and nothing is made up."""

import re

import yaml

from tests.promises.histories.model import FINISHED

NOTE = re.compile(r"## Transition note \(.*\)\n\n(.*)")


def parsed(text):
    """The front matter, with every scalar as text, and the body."""
    _, header, body = text.replace("\r\n", "\n").split("---\n", 2)
    return yaml.load(header, yaml.BaseLoader), body


def rendered(data, body):
    return f"---\n{yaml.safe_dump(data, sort_keys=False)}---\n{body}"


def resolve(git, expected):
    """Returns the paths that were in conflict."""
    sides = {}
    for _, blob, stage, path in map(str.split, git("ls-files", "--unmerged").splitlines()):
        sides.setdefault(path, []).extend([] if stage == "1" else [git("cat-file", "blob", blob) + "\n"])
    for path, all_texts in list(sides.items()):
        file = git.root / path
        texts = [text for text in all_texts if file.stem in text]
        # Git may take a new file for the rename of one that was packed or moved. That one gets its own file back.
        for stray in set(all_texts).difference(texts):
            own = file.with_stem(re.search(r" id: (.*)", stray)[1])
            if not own.exists():
                own.write_text(stray)
                sides[str(own.relative_to(git.root))] = []
        if not texts:
            file.unlink(missing_ok=True)
        elif len(texts) == 1 and "<<<<<<<" not in texts[0]:  # one side packed or moved what the other changed
            file.write_text(texts[0])
        else:
            file.write_text(_joined(file.stem, "\n".join(texts), expected))
    if sides:
        git("add", "--all", "--", *sides)
    return list(sides)


def _joined(item, both, expected):
    """Whatever either side shows of the writes that this tree has. In a field, finishing wins, or else the latest."""

    def shown(name):
        return re.findall(rf"(?m)^ *{name}: '?(.*?)'?$", both)

    def kept(name):
        return sorted(expected.members(item, name).intersection(re.findall(r"\w+", both)))

    def winner(name):
        written = [write.sets[name] for write in expected.about(item) if write.sets.get(name) in shown(name)]
        return ([value for value in written if value in FINISHED] or written or [None])[-1]

    was_started = any(write.sets.get("state") == "in-progress" for write in expected.about(item))
    metadata = {"id": item, "created": shown("created")[0], "updated": max(shown("updated"), default=None)}
    metadata["labels"] = dict.fromkeys(kept("labels"), "yes")
    spec = {name: winner(name) for name in ("title", "state", "description")}
    spec |= {"type": shown("type")[0], "priority": shown("priority")[0], "tags": kept("tags")}
    spec["started_at"] = min(shown("started_at"), default=None) if was_started else None
    spec["completed_at"] = min(shown("completed_at")) if spec["state"] in FINISHED else None
    notes = {note[1]: note[0] for note in NOTE.finditer(both) if note[1] in kept("notes")}
    data = {"apiVersion": shown("apiVersion")[0], "kind": "WorkItem", "metadata": _set(metadata), "spec": _set(spec)}
    return rendered(data, "".join(f"\n{note}\n" for note in sorted(notes.values())))


def _set(fields):
    return {name: value for name, value in fields.items() if value}
