"""Search by meaning, with the real model."""

import os
import signal
import sqlite3
import time as clock
from contextlib import closing
from pathlib import Path

import anyio

from pkd.index.vectors import Embedded, VectorCache
from tests.support.running import running
from tests.support.trees import write_entity

TITLES = {
    "car": "The car will not start on cold mornings",
    "invoice": "Customers are charged twice for one order",
    "photo": "Thumbnails are blurry on the profile page",
}
QUESTION = "why is there duplicate billing?"  # which shares no word with any


def write_items(root, fillers=0):
    for name, title in TITLES.items():
        write_entity(root, f"BACK-{name}", title=title)
    for number in range(fillers):
        write_entity(root, f"BACK-filler-{number}", title=f"Paint wall {number}", created="2020-01-01")


async def first(pkd, text=QUESTION, **filters):
    return [row["id"] for row in (await pkd("search_entities", text=text, **filters))["result"][:1]]


def embedder(pkd):
    return pkd.core.health()["embedder"]


def until(condition):
    deadline = clock.monotonic() + 60
    while not condition():
        assert clock.monotonic() < deadline
        clock.sleep(0.05)


def has_ended(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return Path(f"/proc/{pid}/stat").exists() and ") Z" in Path(f"/proc/{pid}/stat").read_text()


def test_a_running_daemon_takes_up_a_new_model_and_its_embedder_ends_with_it(command, root, fetched_model):
    write_items(root, fillers=20)
    assert "`pkd setup search` adds" in command("search", QUESTION).stderr
    assert "pkd setup search" not in command("search", QUESTION).stderr
    assert "by words; " in command("status").stdout

    command("setup", "search", "--from", fetched_model)
    until(lambda: command.call("gateway_health")["embedder"]["waiting"] == 0)
    best = command.json("search", QUESTION)["result"][0]
    assert (best["id"], best["lacks"]) == ("BACK-invoice", ["duplicate", "billing"])
    assert command("similar", "--text", "My vehicle fails in winter").stdout.startswith("BACK-car")
    assert "by words and meaning" in command("status").stdout

    health = command.call("gateway_health")
    if (maps := Path(f"/proc/{health['pid']}/maps")).exists():
        assert not [name for name in ("numpy", "onnxruntime", "tokenizers") if name in maps.read_text()]
    command("stop")
    until(lambda: has_ended(health["embedder"]["pid"]))


def test_a_model_that_cannot_be_had_or_run_leaves_the_installed_one(command, model, tmp_path):
    (broken := tmp_path / "broken").mkdir()
    assert "holds no" in command("setup", "search", "--from", broken, check=False).stderr
    for name in ("model.onnx", "tokenizer.json"):
        (broken / name).write_text("{}")
    before = {path.name: path.stat().st_mtime_ns for path in model.iterdir()}
    assert "does not run" in command("setup", "search", "--from", broken, check=False).stderr
    assert {path.name: path.stat().st_mtime_ns for path in model.iterdir()} == before

    command("setup", "search", "--remove")
    offline = command("setup", "search", check=False, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert (offline.returncode, list(model.iterdir())) == (1, [])
    assert "cannot be downloaded" in offline.stderr


async def test_meaning_serves_questions_and_no_exact_search_or_write_starts_the_embedder(model, pkd, time):
    write_items(pkd.root)
    await pkd.settle()
    other = await pkd.add("Slow page")
    assert await first(pkd, "blurry thumbnail") == ["BACK-photo"]
    assert await first(pkd, "bluryy") == ["BACK-photo"]
    assert await first(pkd, '"no such phrase"') == await first(pkd, "9f86d081") == []
    assert (embedder(pkd)["pid"], embedder(pkd)["waiting"]) == (None, 4)

    assert await first(pkd) == ["BACK-invoice"]
    assert await first(pkd, "winter vehicle") == ["BACK-car"]
    assert await first(pkd, "photosynthesis") == await first(pkd, state="done") == []
    await pkd("add_comment", id=other, text="The doctor prescribed antibiotics.")
    assert await first(pkd, "medicine") == [other]
    await pkd("update_workitem", id="BACK-car", title="Bake a loaf of bread")
    assert await first(pkd, "winter vehicle") == []
    assert await first(pkd, "dough oven") == ["BACK-car"]

    twin = await pkd.add("One order charges the customer twice")
    [like] = (await pkd("find_similar", id=twin, limit=1))["result"]
    assert (like["id"], like["likely_duplicate"]) == ("BACK-invoice", True)

    await pkd("close_workitem", id=twin)
    before = await pkd.ids("search_entities", text="why is the page of an order so slow?")
    time.advance(days=70)
    await pkd("create_archive", dry_run=False)
    assert (await pkd("get_entity", id=twin))["tier"] == "cold"
    assert await pkd.ids("search_entities", text="why is the page of an order so slow?") == before


async def test_no_worktree_rebuild_or_change_of_state_embeds_a_text_twice(model, git, pkd, tmp_path):
    write_items(pkd.root, fillers=20)
    git.commit()
    await pkd.settle()
    assert (await pkd("search_entities", text=QUESTION))["not_embedded"] == 23
    with anyio.fail_after(60):
        while "not_embedded" in await pkd("search_entities", text=QUESTION):
            await anyio.sleep(0.05)
    await pkd("transition_workitem", id="BACK-invoice", to_state="in-progress")
    await pkd("reindex")
    assert await first(pkd) == ["BACK-invoice"]
    git("worktree", "add", tmp_path / "other")
    async with running(tmp_path / "other") as other:
        assert "not_embedded" not in await other("search_entities", text=QUESTION)
        assert await first(other) == ["BACK-invoice"]
        assert embedder(other)["pid"] == embedder(pkd)["pid"]
    [file] = (pkd.root / ".git/pkd").glob("vectors-*.sqlite")
    with closing(sqlite3.connect(file)) as cache:
        assert cache.execute("SELECT max(text) FROM texts").fetchone() == (23,)


async def test_an_idle_or_killed_embedder_and_a_damaged_cache_change_no_answer(model, pkd, monkeypatch):
    write_items(pkd.root)
    await pkd.settle()
    with monkeypatch.context() as patch:
        patch.setattr("pkd.search.embedder_process.IDLE_SECONDS", 0.2)
        answer = await pkd("search_entities", text=QUESTION)
    until(lambda: embedder(pkd)["pid"] is None)
    assert await pkd("search_entities", text=QUESTION) == answer
    assert embedder(pkd)["restarts"] == 0

    os.kill(embedder(pkd)["pid"], signal.SIGKILL)
    until(lambda: embedder(pkd)["pid"] is None)
    for file in (pkd.root / ".pkd").glob("vectors-*"):
        file.write_bytes(b"damage" * 1000)
    assert await pkd("search_entities", text=QUESTION) == answer


async def test_a_damaged_model_or_a_hung_embedder_leaves_words_and_says_so_once(model, pkd, monkeypatch):
    async def falls_back_because(reason):
        once, again = [await pkd("search_entities", text="why is the car so cold?") for _ in range(2)]
        assert reason in once["note"] and reason in embedder(pkd)["problem"]
        assert "note" not in again and again["by_words_alone"]
        assert again["result"][0]["id"] == "BACK-car"

    write_items(pkd.root)
    await pkd.settle()
    weights = (model / "model.onnx").read_bytes()
    (model / "model.onnx").write_bytes(weights[:-1] + b"?")
    await falls_back_because("is damaged")

    (model / "model.onnx").write_bytes(weights)
    (model / "model.json").touch()  # as an installation does
    assert await first(pkd) == ["BACK-invoice"]
    os.kill(embedder(pkd)["pid"], signal.SIGSTOP)
    monkeypatch.setattr("pkd.search.embedder_process._PATIENCE_SECONDS", 0.1)
    await falls_back_because("did not answer")


def test_vectors_go_once_no_worktree_has_used_them_for_two_months(tmp_path, monkeypatch):
    day = [0]
    monkeypatch.setattr("pkd.index.vectors._today", lambda: day[0])
    with closing(VectorCache(tmp_path / "vectors.sqlite")) as cache:
        for name in ("kept", "gone"):
            cache.add_version(name, cache.add_text(name.encode(), Embedded(1, b"signs", name.encode())))
        day[0] = 40
        cache.of_versions(["kept"])
        day[0] = 70
        cache.drop_unused()
        assert list(cache.of_versions(["kept", "gone"])) == ["kept"]
        assert list(cache.vectors([1, 2]).values()) == [b"kept"]


async def test_an_entity_without_words_is_near_to_nothing(model, pkd):
    one, other = await pkd.add(TITLES["car"]), await pkd.add(TITLES["photo"])
    blank = (await pkd("create_binding", type="related-to", subject=one, target=other))["id"]
    assert blank not in await pkd.ids("search_entities", text="xyzzyq")


async def test_a_word_that_every_entity_holds_does_not_steer_the_meaning(model, root):
    for number in range(10):
        write_entity(root, f"BACK-wall-{number}", title=f"Kubernetes: paint wall {number}")
    write_entity(root, "BACK-pods", title="Kubernetes: upgrade the cluster")
    write_entity(root, "BACK-invoice", title=f"Kubernetes: {TITLES['invoice']}")
    async with running(root) as pkd:
        assert await first(pkd, "why is Kubernetes overbilling?") == ["BACK-invoice"]
