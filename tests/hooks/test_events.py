import pytest

from pkd.cli.integrations.clients import CLIENTS
from pkd.hooks.events import CLIENT_NAMES, Event
from pkd.hooks.places import by_project
from tests.support.trees import write

PATCH = """*** Begin Patch
  *** Add File: new file.py
+*** Delete File: quoted.py
*** Update File: old.py
*** Move to: /else/moved.py
@@
 *** Delete File: unchanged line.py
-a
+b
*** Delete File: gone.py
*** End Patch
"""
PATCHED = ["/p/new file.py", "/p/old.py", "/else/moved.py", "/p/gone.py"]


@pytest.mark.parametrize(
    ("tool", "arguments", "files"),
    [
        ("Edit", {"file_path": "/a/b.py", "old_string": "x"}, ["/a/b.py"]),
        ("NotebookEdit", {"notebook_path": "/a/b.ipynb"}, ["/a/b.ipynb"]),
        ("replace", {"file_path": "b.py"}, ["/p/b.py"]),
        ("apply_patch", {"command": PATCH}, PATCHED),
        ("apply_patch", {"input": PATCH.replace("\n", "\r\n")}, PATCHED),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "/a"}, {"filePath": "/a"}]}, ["/a"]),
        ("editFiles", {"files": ["a", "b"]}, ["/p/a", "/p/b"]),
        ("read_file", {"filePath": "/a"}, []),
        ("Bash", {"command": PATCH}, []),
        ("Write", {"file_path": "", "path": "a\0b", "files": [None, 3]}, []),
        ("Write", None, []),
    ],
)
def test_the_files_of_an_edit(tool, arguments, files):
    assert Event({"cwd": "/p", "tool_name": tool, "tool_input": arguments}).edited_files() == files


def test_cursor_names_its_folder_and_conversation_in_its_own_way():
    event = Event(
        {"hook_event_name": "sessionStart", "conversation_id": "c", "workspace_roots": ["/p", "/q"], "cwd": ""}
    )
    assert (event.is_start, event.session, event.folder) == (True, "c", "/p")


def test_a_patch_that_codex_applies_in_another_folder_does_not_move_the_agent():
    patch = {"tool_name": "apply_patch", "tool_input": {"command": "*** Add File: a.py"}}
    event = Event(patch | {"cwd": "/other", "workspace_cwd": "/p"})
    assert (event.folder, event.edited_files()) == ("/p", ["/other/a.py"])


def test_every_event_that_set_up_installs_is_answered():
    assert tuple(CLIENTS) == CLIENT_NAMES
    for client in CLIENTS.values():
        events = [Event({"hook_event_name": name}) for name in client.hooks.matchers]
        for duty in ("is_start", "can_refuse", "takes_context"):
            assert sum(getattr(event, duty) for event in events) == 1


def test_a_file_is_found_in_its_project_under_each_of_its_names(root, tmp_path):
    real, inner = write(root / "src/real.py", ""), write(root / "worktrees/side/pkd.toml", "").parent
    write(tmp_path / "go/context/context.go", "")
    (root / "alias.py").symlink_to(real)
    (tmp_path / "door").symlink_to(root / "src")
    (root / "out").symlink_to(tmp_path / "go/context")

    def found(*files):
        return by_project(list(map(str, files)), str(root))

    assert found(root / "alias.py") == {str(root): ["src/real.py", "alias.py"]}
    assert found(tmp_path / "door/new.py", root / "src/../a.py") == {str(root): ["src/new.py", "a.py"]}
    assert found(inner / "a.py", real) == {str(inner): ["a.py"], str(root): ["src/real.py"]}
    assert found(tmp_path / "go/context/context.go", root / "out/../x.go", f"{root}-2/a.py") == {}
