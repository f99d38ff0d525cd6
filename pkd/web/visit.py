"""One request for a page or a dialog, and the snapshot of the project that answers it."""

from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo

from pkd.model.errors import PkdError
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.definition import tool_named
from pkd.web.wording import Wording


class Visit:
    def __init__(self, view: View, query: dict[str, str], zone: tzinfo | None, actor: str) -> None:
        self.view, self.actor = view, actor
        self.query = {name: value.strip() for name, value in query.items() if value.strip()}
        self.say = Wording(view, zone)

    def given(self, *names: str) -> Json:
        return {name: self.query[name] for name in names if name in self.query}

    def period(self) -> Json:
        """`since` and `until` for a tool. A bare date is the reader's day, where a tool would take UTC's."""
        period = self.given("since", "until")
        for name, text in period.items():
            with suppress(ValueError, OverflowError):
                day = datetime.combine(date.fromisoformat(text), datetime.min.time())
                end = self.say.midnight(day + timedelta(days=1)) - timedelta(microseconds=1)
                period[name] = (self.say.midnight(day) if name == "since" else end).isoformat()
        return period

    def read(self, name: str, /, **given: object) -> Json:
        """A reading tool's answer."""
        tool = tool_named(name)
        answer: Json = tool.function(self.view, **tool.bind(given)[0])
        return answer

    def listing(self, name: str, /, **given: object) -> Json:
        """For arguments that a person is typing: a refusal is shown in place of the rows, and the form stays."""
        try:
            return self.read(name, **given)
        except PkdError as error:
            return refused(error)


def refused(error: PkdError) -> Json:
    """An empty listing that says why."""
    return {"result": [], "next_cursor": None, "problem": error.as_json(to_a_person=True)}
