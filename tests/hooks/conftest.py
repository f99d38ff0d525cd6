import json
import uuid

import pytest


@pytest.fixture
def hook(command, root):
    """The installed `pkd hook`, in one conversation. It never fails, and always prints JSON."""
    session = uuid.uuid4().hex

    def run(event, client="claude", **fields):
        said = {"hook_event_name": event, "session_id": session, "cwd": str(root)} | fields
        done = command("hook", client, input=json.dumps(said))
        assert done.stderr == ""
        return json.loads(done.stdout)

    run.session = session
    return run
