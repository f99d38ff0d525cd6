"""One run of a program, seen from its model's side."""

import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from clients.model import Model, ToolCall
from clients.programs import Program

_PATIENCE_SECONDS = 90


class Conversation:
    """`opening` is what the model is told before its first answer."""

    def __init__(self, model: Model) -> None:
        self._model, self._seen = model, Counter[str]()
        self.opening = self._news()

    def call(self, *calls: ToolCall) -> str:
        """Make each call in turn. Returns what the model is told after the last."""
        for call in calls:
            self._model.answers.put(call)
            news = self._news()
        return news

    def has_heard(self, words: str) -> bool:
        return any(words in text for text in self._seen)

    def _news(self) -> str:
        request = self._model.requests.get(timeout=_PATIENCE_SECONDS)
        assert request, "the program ended early"
        messages = request.get("messages") or request.get("input") or request["contents"]
        news = Counter(_texts_in(messages)) - self._seen
        self._seen += news
        return "\n".join(news)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)


@contextmanager
def conversation(program: Program, *, resumed: bool = False) -> Iterator[Conversation]:
    """What the program prints goes to `output` in its home."""
    with Model() as model, open(program.home / "output", "a") as output:
        command = [*program.prepare(model.url), *(program.resuming if resumed else ()), "Go on."]
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=program.root, env=program.environment, **streams)

        def note_end() -> None:
            process.wait()
            model.requests.put(None)

        threading.Thread(target=note_end, daemon=True).start()
        try:
            yield Conversation(model)
            model.answers.put(None)
            assert process.wait(_PATIENCE_SECONDS) == 0, "the program failed"
        finally:
            process.terminate()
            model.answers.put(None)
            model.shutdown()
