"""What ends each of doctor's findings, by its code."""

from pkd.model.advice import Advice

REMEDIES = {
    "invalid_settings": "Correct the setting.",
    "invalid_schema": "Correct the file; until then the built-in or flat schema is used.",
    "stale_schema": "Run `pkd schemas generate`.",
    "broken_file": "Repair the file; if it was readable before, `pkd drift revert` brings that back.",
    "unreadable": "Correct the permissions or the name.",
    "too_large": "Split the file, or move it out of context/.",
    "symlink": "Replace the link by the file or folder itself.",
    "invalid_field": "Correct the field, with `pkd set` or in an editor.",
    "unknown_state": "Move it to a state of its lifecycle with `pkd move`.",
    "unknown_kind": "Define the kind with `pkd schemas new`, or correct its name.",
    "dangling_reference": Advice(
        "Correct the id, or remove the link with unlink_entities.",
        "Correct the id, or remove the link with `pkd unlink`.",
    ),
    "cycle": Advice("Remove one of the links with unlink_entities.", "Remove one of the links with `pkd unlink`."),
    "duplicate_id": "Delete one of the files, or give it another id.",
    "misplaced": "Run `pkd doctor --fix`, which moves it.",
    "drift": "Run `pkd drift`, then accept or revert it.",
    "unsettled": "Nothing: the next write, or `pkd drift accept`, seals it.",
    "missing_log": "Run `git add context`, so that the log entry travels with the change.",
    "missing_pack": "Run `git add context`, so that the pack travels with the deletion.",
    "damaged_pack": "Restore the pack and its manifest from git.",
    "index_behind": "Run `pkd doctor --fix` or `pkd reindex`.",
    "daemon_unhealthy": "See .pkd/daemon.log; `pkd stop` and the next command start a fresh daemon.",
}
