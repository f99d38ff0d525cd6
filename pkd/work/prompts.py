"""The prompts that a client offers its user, as slash commands for instance."""

from typing import NamedTuple

# Claude Code sends only the first word of an argument, but shows its model the whole command.
_PERHAPS_CUT = "The first line may hold only the first word of what I typed after the command. Go by all of it."


class Prompt(NamedTuple):
    description: str
    argument: str  # each takes one, which may be left out
    about_argument: str
    without_argument: str
    template: str

    def text(self, given: str | None) -> str:
        words = (given or "").strip()
        text = self.template.format(words or self.without_argument)
        return f"{text}\n\n{_PERHAPS_CUT}" if len(words.split()) == 1 else text


PROMPTS = {
    "plan": Prompt(
        "Turn a goal into an epic with ordered, checkable work items.",
        "goal",
        "What is to be achieved",
        "what we have been discussing",
        """\
Plan this as work in pkd: {}

1. Call search_entities for work and decisions that bear on it, and get_code_context for the files that it will touch.
2. Split it into items that one agent can finish in one sitting, each with acceptance criteria that can be checked. \
Give blocked_by only where the order matters, so that the rest can be done side by side.
3. Show me the plan. Once I agree, create the epic and its items in one apply_batch, and record each choice that later \
work must respect with record_decision.

Do not start the work.""",
    ),
    "handover": Prompt(
        "Leave unfinished work so that someone with no context can go on.",
        "id",
        "The work item; by default, the one that you hold",
        "the item that you hold",
        """\
Hand over {} to someone who has seen nothing of this conversation.

1. Call resume_work to see the item, and tick the criteria that are really met with check_criteria.
2. Record lasting choices with record_decision, and work that you found with create_workitem and discovered_from.
3. Call add_comment with handover=true. Say what is done, what was tried and failed, which branch and files hold the \
work, what is not committed, and the very next step.
4. Ask me whether to keep the claim, or to release it with transition_workitem to backlog.""",
    ),
    "triage": Prompt(
        "Review open work for duplicates, stalled claims and wrong priorities.",
        "focus",
        "An epic, a label or a topic; by default, everything",
        "the whole project",
        """\
Triage the open work of {}.

1. Call query_entities with kind=WorkItem and state=open, list_claims for work that has gone silent, and ready_work.
2. Look for duplicates, items that are done already, priorities that no longer fit, missing blockers, and items too \
vague to start.
3. Give me a table of the changes that you propose, each with its reason. Make those that I agree to in one \
apply_batch, so that one undo_events takes them all back.

Leave claimed work to its holder.""",
    ),
}
