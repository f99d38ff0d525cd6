"""Past each stated limit comes a clear refusal, from a daemon whose memory and processor time are capped."""

import hashlib
import json
import resource
import zlib

import pytest

from pkd.model import limits
from tests.support.trees import entity_text, write

DATA_BYTES, CPU_SECONDS = 900 * limits.MEGABYTE, 30


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_BYTES, DATA_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def with_spec_lines(lines):
    return entity_text("BACK-x").replace("spec:\n", "spec:\n" + "".join(f"  {line}\n" for line in lines))


def gigabyte_of_zeros():
    packer = zlib.compressobj(1, wbits=31)
    start, block = (packer.compress(bytes(limits.MEGABYTE)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return start + block * 1024


@pytest.fixture
def pid(command):
    return command.json("start", preexec_fn=capped)["pid"]


def test_files_past_a_limit_are_findings(command, root, pid):
    bomb = gigabyte_of_zeros()
    manifest = {"sha256": hashlib.sha256(bomb).hexdigest(), "entities": []}
    expected = {
        "aliases.md": (
            with_spec_lines(["a: &a [x, x]", *(f"k{n}: &a [*a, *a, *a]" for n in range(60))]),
            "aliases expand",
        ),
        "chain.md": (with_spec_lines(["a: &a x", *(f"k{n}: &a [*a]" for n in range(5000))]), "nested deeper"),
        "deep.md": (with_spec_lines(["a: " + "{a: " * 500_000]), "nest"),
        "archives/bomb.tar.gz": (bomb, "unpacks to more than"),
    }
    for name, (content, _) in expected.items():
        write(root / "context" / name, content)
    write(root / "context/archives/bomb.json", json.dumps(manifest))
    with (root / "context/huge.md").open("wb") as file:
        file.truncate(20 * 1024 * limits.MEGABYTE)
    command.call("reindex")
    found = {
        error["path"].removeprefix("context/"): error["message"] for error in command.call("list_errors")["result"]
    }
    assert "larger than 4 MB" in found.pop("huge.md")
    assert {name: expected[name][1] in message for name, message in found.items()} == dict.fromkeys(expected, True)
    assert command.call("gateway_health")["pid"] == pid


def test_the_largest_files_below_the_limits_are_read(command, root, pid):
    room = limits.FILE_BYTES - 1000
    bodies = [
        " " * room,
        "\n" * room + "x",
        "A" * room,
        "BACK-x " * (room // 7),
        "库" * (room // 3),
        "```\n" * (room // 4),
    ]
    for number, body in enumerate(bodies):
        write(root / f"context/{number}.md", entity_text(f"BACK-{number}", body=body))
    write(root / "context/keys.md", with_spec_lines(f"k{n}: v" for n in range(200_000)))
    write(root / "context/faults.md", with_spec_lines(["blocks:", *["- [x]"] * 20_000]).replace("BACK-x", "BACK-y"))
    assert command.call("reindex").items() >= {"entities": len(bodies) + 2, "errors": 0}.items()
    assert command.call("gateway_health")["pid"] == pid


def test_calls_past_a_limit_are_refused(command, root, pid):
    item = command.call("create_workitem", title="T")["id"]
    nested = json.loads("[" * 200 + "]" * 200)
    write(root / "context/schemas/src/a.yaml.j2", '{% include "fragments/b.yaml.j2" %}' * 2000)
    write(root / "context/schemas/src/fragments/b.yaml.j2", "# filler\n" * 10_000)
    for tool, arguments, cause in [
        ("apply_batch", {"operations": [{"tool": "create_workitem"}] * (limits.BATCH_OPERATIONS + 1)}, "at most 500"),
        ("traverse_relations", {"id": item, "depth": limits.TRAVERSAL_DEPTH + 1}, "from 1 to 20"),
        ("update_entity", {"id": item, "set": {"nested": nested}}, "at most 64 levels"),
        ("update_entity", {"id": item, "body": "x" * limits.FILE_BYTES}, "at most 4 MB"),
        ("update_entity", {"id": item, "body": "x" * limits.REQUEST_BYTES}, "at most 8 MB"),
        ("search_entities", {"text": " ".join(map(str, range(100)))}, "at most 64 words"),
        ("regenerate_schemas", {}, "more than"),
    ]:
        done = command("call", tool, "-", input=json.dumps(arguments), check=False)
        assert cause in done.stdout + done.stderr, tool
    assert command.call("gateway_health")["pid"] == pid
