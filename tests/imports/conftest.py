import json

import pytest

from tests.support.trees import write


@pytest.fixture
def beads(pkd):
    """Writes these rows as the project's Beads export, and imports that."""

    async def beads(*rows, **arguments):
        write(pkd.root / ".beads/issues.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        return await pkd("import_project", format="beads", **arguments)

    return beads
