"""`MODEL_FOLDER CACHE_FILE IDLE_SECONDS` serves a daemon. `MODEL_FOLDER` alone tries the model."""

import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from pkd.index import vectors
from pkd.index.connections import is_damage
from pkd.search.model_folder import is_sound

_GIL_SLICE_SECONDS = 0.0005


def main(folder: str, cache_file: str | None = None, idle_seconds: str = "") -> None:
    from pkd.search.embedder.serving import Server  # here, so that a library that fails to load is reported

    if not is_sound(Path(folder)):
        raise ValueError(f"the model in {folder} is damaged")
    if cache_file is None:
        from pkd.search.embedder.model import Model
        from pkd.search.embedder.neighbours import stored_form

        stored_form([Model(Path(folder)).vector("A trial.")])
        return
    sys.setswitchinterval(_GIL_SLICE_SECONDS)
    try:
        with closing(vectors.VectorCache(Path(cache_file))) as cache:
            Server(Path(folder), cache).run(float(idle_seconds))
    except sqlite3.Error as error:
        if is_damage(error):
            vectors.discard(Path(cache_file))  # the next embedder starts afresh
        raise


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as failure:
        with suppress(OSError):
            print(" ".join(str(failure).split()) or type(failure).__name__, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting for the batch that is under way
