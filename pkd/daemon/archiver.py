"""The archiver: applies the archive policy on schedule. It moves files only through the writer."""

import anyio
import orjson
from anyio import to_thread

from pkd.archive import tools as archive
from pkd.archive.policy import Selection
from pkd.daemon.actor import Actor
from pkd.model.errors import PkdError
from pkd.model.times import parse_time, stamp
from pkd.model.values import Json, counted
from pkd.tools.call import Call, Caller, Runtime

# The wall clock is looked at again and again, because a sleeping machine's timers stand still.
_LOOK_SECONDS = 30
_ACTOR = "pkd-archiver"


class Archiver(Actor):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting_for: str | None = None

    def status(self) -> Json:
        return super().status() | {"waiting_for": self._waiting_for}

    async def run(self) -> None:
        while True:
            await self.run_if_due()
            await anyio.sleep(min(_LOOK_SECONDS, self._runtime.project.settings.archive_every.total_seconds() / 4))

    async def run_if_due(self) -> None:
        runtime, project = self._runtime, self._runtime.project
        await runtime.catch_up()
        schedule, due = await runtime.read(lambda view: (archive.schedule(view), archive.next_run(view)))
        now = project.clock.now()
        since = parse_time(schedule.get("since"))
        if since is None or since > now:
            await self._remember(schedule | {"since": now.isoformat()})
        if now < due:
            return
        self._waiting_for = await to_thread.run_sync(self._obstacle)
        if self._waiting_for:
            return
        await runtime.sweep()  # which notices a repository that was made just now
        under_git = archive.is_under_git(project)
        applies = project.settings.archive_apply and not under_git
        try:
            result = await archive.run(Call(runtime, Caller(_ACTOR)), Selection(), dry_run=not applies)
            last_run = {"due": result["candidate_count"], "packed": result["removed"], "packs": len(result["archives"])}
        except PkdError as error:
            last_run = {"error": error.message}
        await self._remember({"since": now.isoformat(), "last_run": {"at": stamp(now), "applied": applies} | last_run})
        if message := _report(last_run, applies, under_git):
            runtime.announce({"type": "archive", "message": message} | last_run)

    def _obstacle(self) -> str | None:
        """Nobody is asked to pack on a side branch, which would put a huge unrelated change into someone's work."""
        project = self._runtime.project
        if project.settings_error:
            return "readable settings"
        if project.git and project.git.is_busy():
            return "git to finish"
        if project.git and not project.git.is_on_default_branch():
            return "the default branch in the main worktree"
        return None

    async def _remember(self, schedule: Json) -> None:
        await self._runtime.remember(archive.SCHEDULE, orjson.dumps(schedule).decode())


def _report(run: Json, applied: bool, under_git: bool) -> str | None:
    if "error" in run:
        return f"The scheduled archive run stopped, and nothing was lost: {run['error']}"
    if run["packed"]:
        packed = (
            f"{counted(run['packed'], 'finished entity', 'finished entities')} into {counted(run['packs'], 'pack')}"
        )
        return f"The archiver moved {packed} under context/archives/. They stay searchable."
    if run["due"] and not applied:
        due = counted(run["due"], "finished entity is", "finished entities are")
        then = "and commit the result" if under_git else "or set apply = true under [archive] in pkd.toml"
        return f"{due} due for the archive. Run `pkd archive run`, {then}."
    return None
