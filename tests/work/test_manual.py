"""The examples of the manual's page on the day's work do what it says."""

import json
import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/work.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_the_shell_examples_run_in_order(command):
    said = command.shell("".join(blocks("sh"))).stdout
    assert "it is yours now" in said
    report = said.rpartition("# Single sign-on: ")[2]
    assert "Legal must approve the wording." in report
    assert "This belongs" not in report
    assert "Use short-lived tokens" in report


async def test_the_plan_is_one_call(pkd):
    [call] = map(json.loads, blocks("json"))
    await pkd(call["tool"], **call["arguments"])
    assert [row["title"] for row in await pkd.rows("ready_work")] == ["Rotate the signing keys"]
