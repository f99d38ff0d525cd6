"""How one entity looks."""

from pkd.cli.invocation import Invocation
from pkd.cli.output.layout import say_cut, say_markdown, say_wrapped
from pkd.cli.output.rows import headline, is_worth_drawing, kind_of
from pkd.cli.output.terminal import Styled, bold, dim, hint, lines_of, say, say_fields, state
from pkd.cli.output.wording import relation_label, relative_time, value_text
from pkd.client.client import Json
from pkd.model.values import as_list

_LONGEST_INLINE = 80


def say_entity(pkd: Invocation, entity: Json, body: str, link_pages: list[Json]) -> None:
    shown_already: tuple[object, ...] = (entity["title"], body, "", [], {}, None)
    spec = {name: value for name, value in entity["spec"].items() if name != "state" and value not in shown_already}
    if labels := entity["labels"].items():
        spec["labels"] = [key if value is True else f"{key}={value_text(value)}" for key, value in labels]
    texts = {name: pkd.names.in_text(value_text(value)) for name, value in spec.items()}
    long = [name for name, text in texts.items() if "\n" in text or len(text) > _LONGEST_INLINE]

    _say_heading(entity)
    if len(texts) > len(long):
        say()
        say_fields({name: text for name, text in texts.items() if name not in long})
    for name in long:
        say()
        say(bold(name))
        for item in as_list(spec[name]):
            _say_value(item, is_item=isinstance(spec[name], list))
    if body:
        say()
        say_markdown(body)
    _say_links(pkd, link_pages)
    say()
    say(dim(pkd.path(entity["storage_location"] or entity["path"])))


def _say_heading(entity: Json) -> None:
    times = [f"{name} {age}" for name in ("created", "updated") if (age := relative_time(entity[name]))]
    facts = " · ".join([kind_of(entity), *times, *(["archived"] if entity["storage_location"] else [])])
    say_wrapped(bold(entity["title"] or entity["id"]))
    say(Styled(entity["id"], "cyan"))
    say(*([state(entity["state"]), dim(" · ")] if entity["state"] else []), dim(facts))
    if drift := entity.get("drift"):
        say(Styled(f"Changed outside the tools ({drift}); see `pkd drift`.", "red"))


def _say_value(value: object, *, is_item: bool) -> None:
    if isinstance(value, dict):
        value = "\n".join(f"{key}: {value_text(item)}" for key, item in value.items())
    for position, line in enumerate(lines_of(value_text(value))):
        say_wrapped("- " * (is_item and not position), line, indent=4 if is_item and position else 2)


def _say_links(pkd: Invocation, pages: list[Json]) -> None:
    rows = [row for page in pages for row in page["result"] if is_worth_drawing(row)]
    links = [(relation_label(row["relation"], row["direction"]), row) for row in rows]
    if links:
        say()
        say(bold("links"))
    width = max((len(label) for label, _ in links), default=0)
    for label, row in links:
        say_cut(dim(f"  {label:<{width}}  "), *headline(pkd, row))
    if any(page["next_cursor"] for page in pages):
        hint("  There are more; `pkd graph` shows them.")
