import pytest

from tests.support.trees import write


@pytest.fixture
def change(git):
    """Commit everything, with a line added to each of some files. Gives the commit's hash."""

    def commit(message, *paths):
        for path in paths:
            file = git.root / path
            before = file.read_text() if file.exists() else "".join(f"{path} line {n}\n" for n in range(1, 11))
            write(file, f"{before}{message.splitlines()[0]}\n")
        return git.commit(message)

    return commit


@pytest.fixture
def decide(pkd):
    async def record(title, *applies_to, **fields):
        fields = {"decision": title, "state": "accepted", "applies_to": list(applies_to) or None} | fields
        return (await pkd("record_decision", title=title, **fields))["id"]

    return record


@pytest.fixture
def why(pkd):
    """The ids in one of the answer's lists, each with its reason."""

    async def ask(paths, key="decisions"):
        return {row["id"]: row["why"] for row in (await pkd("get_code_context", paths=paths))[key]}

    return ask
