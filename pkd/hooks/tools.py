"""The tools behind `pkd hook`."""

from functools import partial
from typing import Annotated

from pkd.code.context import gist_of, leading
from pkd.code.governing import standing_rules
from pkd.code.ranking import Bearing, bearing_on
from pkd.code.targets import Target
from pkd.commits.history import Known, Wait, with_history
from pkd.hooks import resumption
from pkd.hooks.guarding import refusal_of
from pkd.hooks.told import Version, told_to
from pkd.kinds.decisions import DECISION
from pkd.model.values import Json, as_list, printable
from pkd.rules.view import View
from pkd.store import layout
from pkd.store.blocking import about_to_block
from pkd.tools.arguments import Several
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.prose import joined, named, shortened
from pkd.tools.sections import characters_for
from pkd.work.briefing import get_briefing

domain = Domain("hook")

Conversation = Annotated[str | None, "the same text in each call of one conversation"]

_START_TOKENS = 2000  # clients move a much longer text to a file, and show only its beginning
_ANSWER_OF = "This is {}'s answer from pkd, the project's memory; you need not call it now.\n\n"
_RULES_AN_EDIT = 8
_INFERRED_RULES = 3
_FILES_IN_DEPTH = 4
_LONGEST_GIST = 500
_LONGEST_REASON = 200


@domain.task(writes=False)
async def brief_conversation(call: Call, conversation: Conversation = None, goes_on: bool = False) -> Json:
    """For a client's start hook: the briefing as a text or, if the conversation goes on, the caller's started work."""
    told = told_to(str(call.runtime.project.root), conversation)
    told.clear()
    if goes_on and (resumed := await call("resume_work", {}))["id"]:
        return {"text": _ANSWER_OF.format("resume_work") + resumption.as_text(resumed, characters_for(_START_TOKENS))}
    text, rules = await call.runtime.read(_briefing)
    told.update(rules)
    return {"text": text}


@domain.read()
def check_edit(view: View, paths: Annotated[Several, "from the project's root"]) -> Json:
    """For a client's edit hook: a `refusal` if one of the files is a sound entity, which only tools should change."""
    return {"refusal": refusal_of(view, as_list(paths))}


@domain.task(writes=False)
async def brief_edit(
    call: Call, paths: Annotated[Several, "from the project's root"], conversation: Conversation = None
) -> Json:
    """For a client's edit hook: as a text, the files' decisions and rules that the conversation has not been given."""
    targets = [Target(path) for path in as_list(paths) if not layout.is_indexed(path)]
    lines = await call.runtime.read(partial(_rule_lines, targets=targets))
    told = told_to(str(call.runtime.project.root), conversation)
    untold = [version for version in lines if version not in told]
    if not untold:
        return {"text": None}
    shown, rest = untold[:_RULES_AN_EDIT], untold[_RULES_AN_EDIT:]
    told.update(shown)
    lead = "From pkd: these decisions and rules bear on what you are editing. Check your edit against them."
    more = [f"get_code_context has {len(rest)} more."] if rest else []
    return {"text": "\n".join([lead, *(lines[version] for version in shown), *more])}


def _briefing(view: View) -> tuple[str, list[Version]]:
    """With the standing rules that it names."""
    briefing = get_briefing(view, budget_tokens=_START_TOKENS)["text"]
    given = [(rule.id, rule.digest) for rule in standing_rules(view) if named(view, rule) in briefing]
    return _ANSWER_OF.format("get_briefing") + briefing, given


def _rule_lines(view: View, targets: list[Target]) -> dict[Version, str]:
    """The surest first."""

    def lines(known: Known) -> dict[Version, str]:
        answer = bearing_on(view, known.reach, targets, in_depth=_FILES_IN_DEPTH)
        notes = [each for each in answer.others if each.row.kind != DECISION]  # a proposal binds nobody
        found = sorted([*leading(answer.decisions, _INFERRED_RULES), *notes], key=lambda each: each.rank, reverse=True)
        return {(each.row.id, each.row.digest): _line(view, each) for each in found}

    if len(targets) > 1:
        about_to_block()
    return with_history(view.project, Wait.FOR_A_FEW, lines)


def _line(view: View, found: Bearing) -> str:
    rule = joined(named(view, found.row), shortened(gist_of(view, found.row), _LONGEST_GIST), between=": ")
    return printable(f"- {rule} | {shortened(f'{found.targets[0]}: {found.why}', _LONGEST_REASON)}")
