"""Editing an entity in the user's editor, and saving it through the write path."""

import shlex
import shutil
import tempfile
from codecs import BOM_UTF8
from pathlib import Path

import click

from pkd.cli.commands.changing import say_updated
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, id_argument
from pkd.cli.output.terminal import can_ask, say
from pkd.client.client import Json
from pkd.model.errors import BrokenFile, InvalidArgument, PkdError, RevisionConflict


@click.command(epilog=examples("pkd edit BoldSwiftCrow", 'EDITOR="code --wait" pkd edit BoldSwiftCrow'))
@id_argument()
@with_project()
def edit(pkd: Invocation, id: str) -> None:
    """Change an entity in your editor, with every rule checked.

    You edit a copy, in $VISUAL or $EDITOR. If it is refused you can edit again, and if you give up it is kept.
    """
    original = pkd.call("get_entity_text", id=id, exact=True)
    draft = Path(tempfile.mkdtemp(prefix="pkd-edit-"), Path(original["path"]).name)
    draft.write_bytes(original["text"].encode())
    result = None
    try:
        result = _edit_until_saved(pkd, original, draft)
    except PkdError as error:
        pkd.report(error)
        raise click.exceptions.Exit(1) from None
    finally:
        if result is None and not _is_emptied(draft) and draft.read_bytes() != original["text"].encode():
            say(f"Your text is kept in {shlex.quote(str(draft))}", err=True)
        else:
            shutil.rmtree(draft.parent, ignore_errors=True)
    pkd.answer(result, lambda: say_updated(pkd, result))


def _edit_until_saved(pkd: Invocation, original: Json, draft: Path) -> Json:
    while True:
        pkd.disconnect()
        _run_editor(draft)
        if _is_emptied(draft):
            raise InvalidArgument("The text was left empty, so nothing was saved.", "Edit it again to change it.")
        try:
            return _save(pkd, original, draft)
        except PkdError as error:
            if error.code == RevisionConflict.code:
                problem = f"{original['id']} changed while you were editing it, so nothing was saved."
                raise RevisionConflict(problem, "Edit it again, and carry your change over.", **error.details) from None
            if not can_ask():
                raise
            pkd.report(error)
            if not click.confirm("Edit again?", default=True, err=True):
                raise click.exceptions.Exit(1) from None


def _is_emptied(draft: Path) -> bool:
    return not (draft.exists() and draft.read_bytes().removeprefix(BOM_UTF8).strip())


def _run_editor(draft: Path) -> None:
    try:
        click.edit(filename=str(draft))
    except (click.ClickException, ValueError) as error:
        raise InvalidArgument(f"Nothing was saved. {error}.", "VISUAL or EDITOR names the editor.") from None


def _save(pkd: Invocation, original: Json, draft: Path) -> Json:
    try:
        text = draft.read_bytes().decode()
    except UnicodeDecodeError:
        raise InvalidArgument("The text is not UTF-8.", "Save it as UTF-8.") from None
    if text == original["text"]:
        return {"ok": True, "id": original["id"], "updated": []}  # even an idle write would unpack a cold entity
    try:
        return pkd.write("edit_entity", id=original["id"], text=text, expected_revision=original["revision"])
    except PkdError as error:
        if error.code == BrokenFile.code and "path" not in error.details:  # the draft is at fault, not the file
            error.message, error.remedy = f"Line {error.details['line']}: {error.message}", "Correct that line."
        raise
