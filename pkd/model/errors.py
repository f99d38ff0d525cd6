"""Errors that a caller can act on. A class's name gives its code, and its docstring the reference entry."""

import errno
import re

from pkd.model.advice import Advice, for_people

# The system's error numbers, and SQLite's names for its errors.
_REMEDIES_BY_CAUSE = [
    ((errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "FULL"), "Free some space, then try again."),
    (
        (errno.EACCES, errno.EPERM, errno.EROFS, "READONLY", "PERM"),
        "Correct the permissions. In a sandbox, allow writing to the project.",
    ),
    (
        (errno.ENOENT, errno.ENOTDIR, errno.ESTALE),
        "Something was moved or deleted; try again where the project is now.",
    ),
    ((errno.EMFILE, errno.ENFILE), "Raise the limit on open files, then run `pkd stop`."),
    (("BUSY", "LOCKED"), "Close the program that has .pkd/index.sqlite open, then try again."),
    ((errno.EIO,), "Check the disk, then try again."),
]


class PkdError(Exception):
    """A refusal: one sentence, a stable code, a remedy, and details for programs."""

    code = "error"
    remedy: str = ""  # an Advice where it names a tool

    def __init_subclass__(cls) -> None:
        cls.code = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    def __init__(self, message: str, remedy: str | None = None, /, **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy or self.remedy
        self.details = details

    def as_json(self, *, to_a_person: bool = False) -> dict[str, object]:
        remedy = for_people(self.remedy) if to_a_person else self.remedy
        return {"error": self.message, "code": self.code, "remedy": remedy, "details": self.details}


class InvalidArgument(PkdError):
    """An argument is missing, unknown or of the wrong type."""

    remedy = "Correct the argument and try again."


class UnknownTool(PkdError):
    """No tool has that name."""

    remedy = Advice("Call list_gateway_tools to see the tools.", "Run `pkd call list_gateway_tools` to see the tools.")


class UnknownKind(PkdError):
    """No schema describes that kind."""

    remedy = Advice("Call list_kinds to see the kinds.", "Run `pkd schemas` to see the kinds.")


class NotFound(PkdError):
    """No entity answers to that id or path."""

    remedy: str = Advice("Find the id with search_entities.", "Find the id with `pkd search`.")


class AmbiguousId(PkdError):
    """A short id fits several entities."""

    remedy = "Give the full id of one of the matches."


class DuplicateId(PkdError):
    """The id is taken, or several files hold it."""

    remedy: str = Advice(
        "Merge the files with run_pk_doctor's fix, or give one of them another id.",
        "Merge the files with `pkd doctor --fix`, or give one of them another id.",
    )


class ValidationFailed(PkdError):
    """The write would add a schema violation to a strict kind."""

    remedy = Advice(
        "Correct the field; get_schema_contract describes the kind.",
        "Correct the field; `pkd schemas show` describes the kind.",
    )


class InvalidTransition(PkdError):
    """The lifecycle has no such state or step."""

    remedy = "Move to one of the legal next states."


class GuardFailed(PkdError):
    """A rule of the kind forbids the change for now."""

    remedy = "Meet the rule named in the details, then try again."


class InvalidReference(PkdError):
    """A new reference names no entity, or one of the wrong kind."""

    remedy = Advice(
        "Create the target first, or find its id with search_entities.",
        "Create the target first, or find its id with `pkd search`.",
    )


class Cycle(PkdError):
    """The link would make an entity its own ancestor, blocker or successor."""

    remedy = "Remove another link of the cycle first."


class AlreadyClaimed(PkdError):
    """Someone else holds the work item; the details say who, and in which worktree."""

    remedy = Advice(
        "Call claim_workitem without an id to take the best item that is free.",
        "Run `pkd claim` without an id to take the best item that is free.",
    )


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

    remedy = Advice(
        "Revert or force-accept it with resolve_drift.",
        "Run `pkd drift revert`, or `pkd drift accept` with --force and --reason.",
    )


class BrokenFile(PkdError):
    """A file cannot be read as an entity."""

    remedy = Advice(
        "Repair the file at the line given, or revert it with resolve_drift.",
        "Repair the file at the line given, or run `pkd drift revert`.",
    )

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

    remedy = "Remove the cause that the message gives, then try again."

    @classmethod
    def because(cls, error: Exception, what_failed: str) -> "StorageFailed":
        """For an error of the system's or of SQLite's, with the remedy that fits its cause."""
        code = getattr(error, "errno", None) or getattr(error, "sqlite_errorname", "").partition("_")[2].split("_")[0]
        cause = (getattr(error, "strerror", None) or str(error)).removesuffix(".")
        where = f" ({path})" if isinstance(path := getattr(error, "filename", None), str) else ""
        remedy = next((remedy for causes, remedy in _REMEDIES_BY_CAUSE if code in causes), None)
        return cls(f"{what_failed}: {cause}{where}.", remedy, errno=getattr(error, "errno", None))


class OutcomeUnknown(PkdError):
    """A write was cut off. It happens whole or not at all, and is never sent again."""

    remedy = "Read the entity to see whether it happened; a create can be repeated with its idempotency_key."


class NoProject(PkdError):
    """No project root was given or found."""

    remedy = "Run `pkd init` in the project, or name it with --root or PKD_ROOT."


class DaemonUnreachable(PkdError):
    """A daemon holds the project's lock, but cannot be reached from here."""

    remedy = "Let this process write to the project's `.pkd/`, or run `pkd stop` outside the sandbox."


class InternalError(PkdError):
    """pkd itself failed."""

    remedy = "The cause is in .pkd/daemon.log; please report it."
