"""What a tree should hold, given the writes that reached it. Nothing here comes from pkd.

Each write leaves a numbered *receipt*, a file that is committed with it. So git itself, whatever it is made to do,
tells which writes a tree has.
"""

from dataclasses import dataclass, field

RECEIPTS = "receipts"
FINISHED = {"done", "cancelled"}


@dataclass
class Write:
    """No value is written twice, so that a lost write always shows."""

    number: int
    item: str
    saw: set[int]  # the writes that it came after
    sets: dict[str, str] = field(default_factory=dict)  # title, description, state
    adds: dict[str, str] = field(default_factory=dict)  # to labels, tags, notes
    by_hand: bool = False
    accepts: set[int] = field(default_factory=set)  # hand edits


class Model:
    def __init__(self):
        self.writes = {}

    def record(self, root, item, **what):
        """Every write of the tools accepts the hand edits that it finds."""
        before = self.at(root).writes
        saw = {number for write in before for number in (write.number, *write.saw)}
        write = Write(len(self.writes), item, saw, **what)
        if not write.by_hand:
            write.accepts = self.at(root).open_hand_edits(item)
        self.writes[write.number] = write
        receipt = root / RECEIPTS / str(write.number)
        receipt.parent.mkdir(exist_ok=True)
        receipt.write_text(f"{write.number}\n")
        return write

    def at(self, root):
        numbers = sorted(int(receipt.name) for receipt in root.glob(f"{RECEIPTS}/*"))
        return Expected([self.writes[number] for number in numbers])


@dataclass
class Expected:
    writes: list[Write]

    @property
    def items(self):
        return list(dict.fromkeys(write.item for write in self.writes))

    def about(self, item):
        return [write for write in self.writes if write.item == item]

    def values(self, item, name):
        """What the field may hold, the latest last: a value that no other write here came after. Finishing wins."""
        setters = [write for write in self.about(item) if name in write.sets]
        standing = [write.sets[name] for write in setters if not any(write.number in each.saw for each in setters)]
        return [value for value in standing if value in FINISHED] or standing or [None]

    def members(self, item, name):
        return {write.adds[name] for write in self.about(item) if name in write.adds}

    def open_hand_edits(self, item):
        accepted = {number for write in self.writes for number in write.accepts}
        return {write.number for write in self.about(item) if write.by_hand} - accepted

    @property
    def alerts(self):
        return {item: "edited" for item in self.items if self.open_hand_edits(item)}
