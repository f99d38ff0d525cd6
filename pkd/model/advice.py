"""Advice has two wordings, because an agent calls tools where a person runs commands."""


class Advice(str):
    """Reads as its wording for agents, wherever a text is expected."""

    for_people: str

    def __new__(cls, for_agents: str, for_people: str) -> "Advice":
        advice = super().__new__(cls, for_agents)
        advice.for_people = for_people
        return advice


def for_people(text: str) -> str:
    return text.for_people if isinstance(text, Advice) else text
