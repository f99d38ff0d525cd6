"""What must hold after anything at all."""

import shutil

from tests.support.running import running

_BY_ID = "JOIN entities e USING (n) WHERE NOT e.shadowed"
_DERIVED = [
    "SELECT path, revision FROM files",
    """SELECT id, kind, title, state, path, location, digest, born, changed, warm_from, shadowed, priority,
       blockers, unblocks, tampered FROM entities""",
    f"SELECT e.id, spec, text FROM contents {_BY_ID}",
    f"SELECT source, relation, target, holder FROM edges {_BY_ID}",
    f"SELECT subjects.id, log, subjects.digest, follows FROM subjects {_BY_ID}",
    "SELECT e.id, search.title, body FROM search JOIN entities e ON e.n = search.rowid",
    "SELECT code, path, line FROM findings",
]


async def rows_of(pkd):
    await pkd.settle()
    return await pkd.core.read(lambda view: [sorted(view.index.all(query), key=repr) for query in _DERIVED])


async def index_equals_a_rebuild(pkd, scratch):
    copy = scratch / "rebuilt"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(pkd.root, copy, ignore=shutil.ignore_patterns(".pkd", ".git"))
    async with running(copy, listen=False) as fresh:
        assert await rows_of(pkd) == await rows_of(fresh)
    return True
