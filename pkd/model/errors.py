"""Errors that a caller can act on. A class's name gives its code, and its docstring the reference entry."""

import re


class PkdError(Exception):
    """A refusal: one sentence, a stable code, a remedy, and details for programs."""

    code = "error"
    remedy = ""

    def __init_subclass__(cls) -> None:
        cls.code = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    def __init__(self, message: str, remedy: str | None = None, /, **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy or self.remedy
        self.details = details

    def as_json(self) -> dict[str, object]:
        return {"error": self.message, "code": self.code, "remedy": self.remedy, "details": self.details}


class InvalidArgument(PkdError):
    """An argument is missing, unknown or of the wrong type."""

    remedy = "Correct the argument and call again."


class UnknownTool(PkdError):
    """No tool has that name."""

    remedy = "Call list_gateway_tools to see the tools."


class UnknownKind(PkdError):
    """No schema describes that kind."""

    remedy = "Call list_kinds to see the kinds."


class NotFound(PkdError):
    """No entity answers to that id or path."""

    remedy = "Find the id with search_entities."


class AmbiguousId(PkdError):
    """A short id fits several entities."""

    remedy = "Give the full id of one of the matches."


class DuplicateId(PkdError):
    """The id is taken, or several files hold it."""

    remedy = "Give one of the files another id, or delete the copy."


class ValidationFailed(PkdError):
    """The write would add a schema violation to a strict kind."""

    remedy = "Correct the field; get_schema_contract describes the kind."


class InvalidTransition(PkdError):
    """The lifecycle has no such state or step."""

    remedy = "Move to one of the legal next states."


class GuardFailed(PkdError):
    """A rule of the kind forbids the change for now."""

    remedy = "Meet the rule named in the details, then call again."


class InvalidReference(PkdError):
    """A new reference names no entity, or one of the wrong kind."""

    remedy = "Create the target first, or find its id with search_entities."


class Cycle(PkdError):
    """The link would make an entity its own ancestor, blocker or successor."""

    remedy = "Remove another link of the cycle first."


class AppendOnly(PkdError):
    """Log entries never change."""

    remedy = "Log a logentry.corrected event that names the entry instead."


class RevisionConflict(PkdError):
    """The file is not at the revision that the write expected."""

    remedy = "Read the entity again, then repeat the change."


class IdempotencyConflict(PkdError):
    """The idempotency key was used before with other arguments."""

    remedy = "Use a new key for a new request."


class Drifted(PkdError):
    """The entity holds a hand edit that the tools would not have made."""

    remedy = "Revert or force-accept it with resolve_drift."


class BrokenFile(PkdError):
    """A file cannot be read as an entity."""

    remedy = "Repair the file at the line given, or revert it with resolve_drift."

    def __init__(self, message: str, line: int = 1, /, **details: object) -> None:
        super().__init__(message, line=line, **details)
        self.line = line

    @classmethod
    def at(cls, path: str, line: int, message: str) -> "BrokenFile":
        return cls(f"{path}:{line}: {message}", line, path=path)


class InvalidSettings(PkdError):
    """A settings file has a syntax error, an unknown key or a bad value."""

    remedy = "Correct the setting that the message names."


class UnsafePath(PkdError):
    """A path leaves the project or passes through a symbolic link."""

    remedy = "Use a plain path inside the project."


class LimitExceeded(PkdError):
    """The input is past one of the stated limits."""

    remedy = "Split the input into smaller parts."


class ReadOnly(PkdError):
    """The connection refuses writes."""

    remedy = "Connect without --read-only."


class StorageFailed(PkdError):
    """The disk refused an operation. Nothing was changed."""

    remedy = "Free some space or correct the permissions, then call again."


class OutcomeUnknown(PkdError):
    """A write was cut off. It happens whole or not at all, and is never sent again."""

    remedy = "Read the entity to see whether it happened; a create can be repeated with its idempotency_key."


class NoProject(PkdError):
    """No project root was given or found."""

    remedy = "Run `pkd init` in the project, or name it with --root or PKD_ROOT."


class DaemonUnreachable(PkdError):
    """A daemon holds the project's lock, but its socket cannot be reached from here."""

    remedy = "Give this process access to the daemon's socket, or run `pkd stop` outside the sandbox."


class InternalError(PkdError):
    """pkd itself failed."""

    remedy = "The cause is in .pkd/daemon.log; please report it."
