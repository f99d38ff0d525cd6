import os
import shlex
import shutil
import subprocess
import sys

import pytest

from pkd.cli.integrations import units
from pkd.schema.locations import DATA_ROOT
from tests.support.trees import write

ODD = """my "odd" 100% $HOME ${x} it's \\ café-1"""

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """A stand-in that notes its calls, and fails the one that $FAILING names."""
    log = write(tmp_path / "calls", "")
    text = f'#!/bin/sh\nprintf "%s\\n" "$*" >> {log}\n[ "$2" != "$FAILING" ] || {{ echo Refused >&2; exit 1; }}\n'
    write(tmp_path / "bin/systemctl", text).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return lambda: [line.removeprefix("--user ") for line in log.read_text().splitlines()]


@pytest.fixture
def commands_of(tmp_path):
    """Verifies a unit, and gives its command lines as systemd reads them."""

    def verify(unit):
        command = ["systemd-analyze", "verify", "--user", "--recursive-errors=no", unit]
        environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": "debug"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        lines = [line.partition("Command Line: ")[2] for line in done.stdout.splitlines()]
        return [shlex.split(line.replace("\\$", "$")) for line in lines if line]

    return verify


@needs_systemd
def test_the_template_serves_the_path_that_its_instance_names(commands_of):
    shutil.copytree(DATA_ROOT / "systemd", units.unit_folder())
    unit = subprocess.check_output(
        ["systemd-escape", "--path", "--template=pkd@.service", f"/{ODD}"], text=True
    ).strip()
    assert units.unit_name(f"/{ODD}") == unit
    assert commands_of(unit)[-1] == ["/usr/bin/env", "pkd", "serve", "--notify-desktop", "--root", f"/{ODD}"]


@needs_systemd
@pytest.mark.parametrize("name", [ODD, "é" * 100])
def test_an_installed_unit_serves_its_project_whatever_the_path(tmp_path, command, systemctl, commands_of, name):
    (project := tmp_path / name).mkdir()
    unit = command.json("service", "install", "--root", project)["unit"]
    pkd = ["/usr/bin/env", sys.executable, "-P", "-m", "pkd"]
    assert commands_of(unit)[-1] == [*pkd, "serve", "--notify-desktop", "--root", str(project)]


@needs_systemd
def test_each_start_takes_over_from_a_daemon_that_was_started_on_demand(command, systemctl, commands_of):
    command.call("gateway_health")
    make_way, _ = commands_of(command.json("service", "install")["unit"])
    assert command.json("status")["running"]
    subprocess.run(make_way, check=True)
    assert not command.json("status")["running"]


def test_a_service_is_enabled_and_started_and_leaves_nothing_behind(tmp_path, command, systemctl):
    unit = command.json("service", "install")["unit"]
    assert systemctl()[1:] == ["daemon-reload", f"enable {unit}", f"reset-failed {unit}", f"restart {unit}"]
    (other := tmp_path / "other").mkdir()
    command("service", "install", "--root", other)
    command("service", "uninstall")
    assert systemctl()[-3:] == [f"disable --now {unit}", f"reset-failed {unit}", "daemon-reload"]
    assert (units.unit_folder() / units.TEMPLATE).exists()
    other.rmdir()
    command("service", "uninstall", "--root", other)
    assert list(units.unit_folder().iterdir()) == []


@pytest.mark.parametrize(
    ("failing", "advice", "has_files"),
    [("show-environment", "pkd start --notify-desktop", False), ("restart", "journalctl --user -u", True)],
)
def test_a_failure_says_what_to_do(command, systemctl, monkeypatch, failing, advice, has_files):
    monkeypatch.setenv("FAILING", failing)
    done = command("service", "install", check=False)
    assert (done.returncode, advice in done.stderr, units.unit_folder().exists()) == (1, True, has_files)
