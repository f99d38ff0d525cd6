"""One entity that is not as the tools left it."""

from dataclasses import dataclass, field

from pkd.model.findings import Finding
from pkd.model.values import Json

QUIET = ("behind", "merged")


@dataclass(frozen=True)
class Drift:
    id: str | None  # None for a broken file that never was a readable entity
    path: str
    change: str
    found: str | None = None  # the digest, or a broken file's revision
    expected: tuple[str, ...] = ()  # the digests that would be clean; none where the entity should not exist
    finding: Finding | None = field(default=None, compare=False)
    loses_writes: bool = False  # it is an earlier version, or one side of a merge
    remembered: Json = field(default_factory=dict, compare=False)  # the expected version, once it was looked for

    @property
    def key(self) -> str:
        return self.id or self.path

    @property
    def is_alert(self) -> bool:
        return self.change not in QUIET

    @property
    def signature(self) -> str:
        """Tells one alert from the next about the same entity."""
        return f"{self.change} {self.found}"
