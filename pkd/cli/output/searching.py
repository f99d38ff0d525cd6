"""What a person is told about how search works just now."""

from pkd.cli.output.terminal import Part, Styled, hint
from pkd.client.client import Json
from pkd.model.values import counted


def search_status(embedder: Json | None) -> Part:
    """`embedder` is from the daemon's health, if one runs."""
    from pkd.search.model_folder import card_in, model_folder

    if embedder is None:
        embedder = {"model": card_in(model_folder()), "problem": None, "waiting": 0}
    if not embedder["model"]:
        return "by words; `pkd setup search` adds meaning"
    if embedder["problem"]:
        return Styled(f"by words, because {embedder['problem']}; try `pkd setup search`", "red")
    if waiting := embedder["waiting"]:
        return Styled(
            f"by words and meaning; {counted(waiting, 'entity is', 'entities are')} not embedded yet", "yellow"
        )
    if restarts := embedder.get("restarts"):
        return f"by words and meaning; the embedder was started anew {counted(restarts, 'time')} after it failed"
    return "by words and meaning"


def say_remarks(page: Json) -> None:
    for typed, meant in page.get("corrected", {}).items():
        hint(f"Nothing holds {typed!r}, so it was read as {meant!r}.")
    if waiting := page.get("not_embedded"):
        hint(f"{counted(waiting, 'entity is', 'entities are')} not embedded yet, and can be found by words alone.")
    if "note" in page:
        hint(page["note"])
    elif page.get("by_words_alone"):
        hint("This is by words alone; `pkd status` says why.")
