"""A page is a function from a visit to the values for the template of its name. It knows only the tools."""

from pkd.daemon.session import Backend
from pkd.model.errors import PkdError
from pkd.model.values import Json
from pkd.tools.call import Caller


class Visit:
    def __init__(self, backend: Backend, query: dict[str, str]) -> None:
        self._backend = backend
        self.query = {name: value.strip() for name, value in query.items() if value.strip()}

    def given(self, *names: str) -> Json:
        return {name: self.query[name] for name in names if name in self.query}

    async def call(self, tool: str, /, **arguments: object) -> Json:
        return await self._backend.call(tool, arguments, Caller("", read_only=True))

    async def listing(self, tool: str, /, **arguments: object) -> Json:
        """For arguments that a person is typing: a refusal is shown in place of the rows, and the form stays."""
        try:
            return await self.call(tool, **arguments)
        except PkdError as error:
            return {"result": [], "next_cursor": None, "problem": error.as_json(to_a_person=True)}
