"""Installing the model for search by meaning. It is the user's, and serves all their projects."""

import json
import logging
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from pkd.cli.integrations.edits import Change
from pkd.cli.output.terminal import can_ask, say, warn
from pkd.model.errors import PkdError
from pkd.search.embedder_process import COMMAND
from pkd.search.model_folder import CARD, TOKENIZER, WEIGHTS, Card, card_in, digest_of_files, is_sound, model_folder

DEFAULT = Card("Xenova/all-MiniLM-L6-v2", "80f4ac48976a8863ccb0256d48a3bf60237ba4e6acf5c4e02c9ae5156872e5f7")
NEXT_STEP = "Search now goes by meaning too, in all your projects. `pkd status` shows how far a project is embedded."
AFTER_REMOVAL = (
    "Search goes by words alone. Each repository keeps its vectors, in .git/pkd/ or .pkd/, until you delete them."
)
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# Where each file may be in a model's repository. The first is the default model's.
_PLACES = {
    WEIGHTS: ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"],
    TOKENIZER: ["tokenizer.json"],
}


class ModelUnavailable(PkdError):
    """The model for search by meaning cannot be downloaded, or does not run."""

    remedy = "Search goes on as before. Try again, or give a copy of the model: `pkd setup search --from FOLDER`."


def install(source: Path | None = None) -> list[Change]:
    """From a folder, or else from the model hub. What is installed stays, unless the new model is whole and works."""
    folder = model_folder()
    if source is None and is_sound(folder):
        _try(folder)
        with suppress(OSError):
            (folder / CARD).touch()  # so that a daemon that has given up on it tries again
        return []
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=folder) as scratch:
        staged = Path(scratch)
        for name, path in (_found_in(source) if source else _downloaded(staged / "hub")).items():
            shutil.copyfile(path, staged / name)
        digest = digest_of_files(staged)
        if source is None and digest != DEFAULT.digest:
            raise ModelUnavailable("The model hub sent other files than those that pkd expects.")
        card = Card(source.resolve().name, digest) if source and digest != DEFAULT.digest else DEFAULT
        if card == card_in(folder) and is_sound(folder):
            return []
        (staged / CARD).write_text(json.dumps(card._asdict()))
        _try(staged)
        for name in (WEIGHTS, TOKENIZER, CARD):
            (staged / name).replace(folder / name)
    return [Change("installed", str(folder))]


def remove() -> list[Change]:
    folder = model_folder()
    present = [folder / name for name in (CARD, WEIGHTS, TOKENIZER) if (folder / name).exists()]
    if folder / CARD not in present:  # so the files are not pkd's
        return []
    for path in present:
        path.unlink()
    return [Change("removed", str(folder))]


def offer() -> None:
    """Nothing is fetched unless a person says yes."""
    if card_in(model_folder()) or not can_ask():
        return
    say(err=True)
    say("Search can also find by meaning, with a small model that runs on this machine.", err=True)
    if click.confirm("Download it from huggingface.co (24 MB)?", default=False, err=True):
        try:
            install()
        except (ModelUnavailable, OSError) as error:
            warn(f"{error} Search is by words until `pkd setup search` succeeds.")


def _found_in(source: Path) -> dict[str, Path]:
    found = {}
    for name, places in _PLACES.items():
        if not (present := [source / place for place in places if (source / place).is_file()]):
            raise ModelUnavailable(
                f"{source} holds no {' or '.join(places)}.", "Name a folder with a model in ONNX form."
            )
        found[name] = present[0]
    return found


def _downloaded(scratch: Path) -> dict[str, Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return {
            name: Path(hf_hub_download(DEFAULT.name, places[0], revision=_REVISION, cache_dir=scratch, token=False))
            for name, places in _PLACES.items()
        }
    except Exception as error:  # the hub's client passes on those of its HTTP library
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ModelUnavailable(f"{DEFAULT.name} cannot be downloaded: {cause}") from None


def _try(folder: Path) -> None:
    trial = subprocess.run([*COMMAND, folder], capture_output=True, text=True, errors="replace", cwd="/")
    if trial.returncode:
        raise ModelUnavailable(f"The model does not run here: {trial.stdout.strip() or 'it crashed'}")
