"""Commands for the end of a piece of work: ticking its criteria, closing, reopening and deleting."""

import click

from pkd.cli.batches import answer_each
from pkd.cli.commands.changing import step_of
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, filter_option, id_argument, id_option, ids_argument, single_option, text_option
from pkd.cli.output.terminal import DONE, dim, say


@click.command(epilog=examples("pkd check BoldSwiftCrow 1 3", "pkd check BoldSwiftCrow 3 --undo"))
@id_argument()
@click.argument("numbers", metavar="NUMBER...", nargs=-1, required=True)
@click.option("-u", "--undo", is_flag=True, help="Clear the boxes instead.")
@with_project()
def check(pkd: Invocation, id: str, numbers: tuple[str, ...], undo: bool) -> None:
    """Tick an item's acceptance criteria.

    They are the task list in its text, counted from 1. `all` stands for every number.
    """
    result = pkd.write("check_criteria", id=id, numbers=numbers, done=not undo)

    def for_people() -> None:
        say(DONE, pkd.names(result["id"]), " has {done} of {total} criteria ticked".format(**result["progress"]))
        for criterion in result["open"]:
            say(dim(f"  {criterion['number']}. [ ] "), criterion["text"])

    pkd.answer(result, for_people)


@click.command(
    epilog=examples(
        "pkd close BoldSwiftCrow --met all",
        'pkd close BoldSwiftCrow CalmQuietLake -r cancelled -m "Out of scope"',
        "pkd close BoldSwiftCrow --duplicate-of CalmQuietLake",
    )
)
@ids_argument
@single_option("-r", "--resolution", metavar="WORD", help="done (the default), cancelled or duplicate.")
@id_option("--duplicate-of", help="The item that stays.")
@filter_option("--met", metavar="NUMBERS", multiple=True, help="Criteria to tick first, as in 1,3; or all.")
@text_option("-m", "--note", help="Why, or what was done.")
@with_project()
def close(pkd: Invocation, ids: list[str], met: list[str] | None, **how: str | None) -> None:
    """Close work from any open state, all or none."""
    result = pkd.write("close_workitem", id=ids, criteria_met=met, **how)
    answer_each(pkd, result, lambda each: say(DONE, "Closed ", pkd.names(each["id"]), *step_of(each)))
    for freed in () if pkd.as_json else result.get("now_ready", ()):
        say(dim("Now ready: "), pkd.names(freed), err=True)


@click.command(epilog=examples('pkd reopen BoldSwiftCrow -m "It fails again"'))
@ids_argument
@text_option("-m", "--note", help="Why.")
@with_project()
def reopen(pkd: Invocation, ids: list[str], note: str | None) -> None:
    """Move closed entities back to their first state, all or none."""
    result = pkd.write("reopen_entity", id=ids, note=note)
    answer_each(pkd, result, lambda each: say(DONE, "Reopened ", pkd.names(each["id"]), *step_of(each)))


@click.command(epilog=examples("pkd delete BoldSwiftCrow CalmQuietLake"))
@ids_argument
@with_project()
def delete(pkd: Invocation, ids: list[str]) -> None:
    """Delete entities that nothing else refers to, all or none."""
    result = pkd.write("delete_entity", id=ids)
    answer_each(pkd, result, lambda each: say(DONE, f"Deleted {each['id']}  {each['title'] or ''}".rstrip()))
