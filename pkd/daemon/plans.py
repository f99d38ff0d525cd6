"""A write before it is committed: what was asked for, and what the rules made of it on one snapshot."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field

from pkd.daemon.own_writes import Write
from pkd.model.values import Json, counted
from pkd.rules import receipts
from pkd.rules.transaction import Transaction
from pkd.rules.turns import RemoteClaimsNeeded, Turn
from pkd.rules.view import View
from pkd.store.blocking import WouldBlock
from pkd.store.journal import FileChange
from pkd.tools.call import Progress

_REPORT_SECONDS = 0.5


@dataclass(slots=True)
class Plan:
    """Either a `refusal`, or a `result` with the `write` that makes it true."""

    tx: Transaction
    result: Json = field(default_factory=dict)
    write: Write | None = None
    refusal: BaseException | None = None

    @property
    def changes(self) -> list[FileChange]:
        return list(self.tx.files.values())

    def looked_at_any(self, names: Set[str]) -> bool:
        return not self.tx.looked_at.isdisjoint(names)

    def writes_any(self, names: Set[str]) -> bool:
        return not self.tx.wrote.isdisjoint(names)

    def depends_on(self, names: Set[str]) -> bool:
        return self.looked_at_any(names) or self.writes_any(names)


@dataclass(slots=True)
class Order:
    work: Callable[[Transaction], Json]
    actor: str
    turn: Turn | None = None
    latest: Transaction | None = None

    def plan(self, view: View) -> Plan:
        """Run the rules. It may be done any number of times."""
        tx = self.latest = Transaction(view, self.actor, self.turn)
        try:
            reply = self.work(tx)
            if self.turn and not self.turn.granted.issuperset(tx.claims):
                raise RemoteClaimsNeeded({each: tx.claims[each] for each in tx.claims.keys() - self.turn.granted})
            result, entities = receipts.close(tx, reply)
        except (Exception, WouldBlock) as error:
            return Plan(tx, refusal=error)
        return Plan(tx, result, Write.of(tx, entities))


@contextmanager
def reporting(order: Order, progress: Progress) -> Iterator[None]:
    """Tell the caller twice a second how far a long write has come. Nothing is known of how far it has to go."""

    async def report() -> None:
        for tick in itertools.count(1):
            await asyncio.sleep(_REPORT_SECONDS)
            read, staged = (len(order.latest.looked_at), len(order.latest.files)) if order.latest else (0, 0)
            await progress(tick, None, f"{counted(staged, 'file')} to write" if staged else f"Read {read:,}")

    reporter = asyncio.create_task(report())
    try:
        yield
    finally:
        reporter.cancel()
