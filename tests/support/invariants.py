"""What must hold after anything at all."""

import shutil

from tests.support.running import running

_NOT_COMPARED = {"n", "stamp"}  # a row's number and a file's times differ from one build to the next


def _derived_rows(view):
    """Every table but the facts and the full-text index's own, with each row's entity in place of its number."""
    index = view.index
    index.make_searchable()
    owners = {n: (entity_id, file) for n, entity_id, file in index.all("SELECT n, id, file FROM entities")}
    found = {}
    for table in index.column("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'virtual'"):
        index.all(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.in_{table} USING fts5vocab (main, {table}, instance)")
        words = index.all(f"SELECT doc, col, group_concat(term || offset) FROM in_{table} GROUP BY doc, col")
        found[table] = [(owners.get(n), column, sorted(terms.split(","))) for n, column, terms in words]
    plain = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'"
    for table in index.column(plain):
        columns = index.column("SELECT name FROM pragma_table_info(?)", table)
        compared = ", ".join(name for name in columns if name not in _NOT_COMPARED)
        rows = index.all(f"SELECT {'n' if 'n' in columns else 'NULL'}, {compared} FROM {table}")
        found[table] = [(owners.get(n), *values) for n, *values in rows]
    del found["facts"]
    return {table: sorted(rows, key=repr) for table, rows in found.items()}


async def rows_of(pkd):
    await pkd.settle()
    return await pkd.core.read(_derived_rows)


async def index_equals_a_rebuild(pkd, scratch):
    copy = scratch / "rebuilt"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(pkd.root, copy, ignore=shutil.ignore_patterns(".pkd", ".git"))
    async with running(copy, listen=False) as fresh:
        kept, rebuilt = await rows_of(pkd), await rows_of(fresh)
    for table in rebuilt:
        assert kept[table] == rebuilt[table], table
    return True
