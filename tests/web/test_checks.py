"""What stands between a request and the project."""

import pytest

from pkd.model import limits

ENTRANCES = [
    ("GET", "/"),
    ("GET", "/notices"),
    ("POST", "/actions/move"),
    ("GET", "/key"),
    ("POST", "/mcp"),
    ("GET", "/mcp"),
]


async def statuses(client, **options):
    return {(await client.request(method, path, **options)).status_code for method, path in ENTRANCES}


async def test_only_the_whole_token_in_its_header_lets_a_request_in(served):
    token = served.token
    assert await statuses(served.stranger) == {401}
    for wrong in ("Bearer", f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}", token, "Bearer é".encode()):
        assert await statuses(served.stranger, headers={"Authorization": wrong}) == {401}
    assert await statuses(served.stranger, params={"token": token}, headers={"Cookie": f"token={token}"}) == {401}


async def test_the_pages_token_opens_the_page_but_gives_neither_mcp_nor_the_key(served):
    given = (await served.http.get("/key")).json()
    key, token = given["key"], given["token"]
    greeting = await served.stranger.get("/hello", params={"challenge": "page"})
    assert key not in greeting.text and token not in greeting.text
    headers = {"Authorization": f"Bearer {token}"}
    answers = [(await served.stranger.get(path, headers=headers)).status_code for path in ("/", "/mcp", "/key")]
    assert answers == [200, 401, 401]


async def test_a_stranger_learns_nothing_of_the_project(served):
    item = await served.add("A secret plan")
    answers = {(await served.stranger.get(path)).text for path in ("/", f"/entity/{item}", "/entity/BACK-none")}
    [answer] = answers
    assert "secret" not in answer
    assert "· project" not in answer
    assert (await served.stranger.get("/static/%2e%2e/site.py")).status_code == 401


async def test_another_host_or_port_is_refused_even_with_the_token(served):
    port = int(served.origin.rpartition(":")[2])
    for host in ("example.test", f"example.test:{port}", "127.0.0.1", f"127.0.0.1:{port - 1}", f"a.localhost:{port}"):
        assert await statuses(served.http, headers={"Host": host}) == {421}
    assert (await served.http.get("/", headers={"Host": f"localhost:{port}"})).status_code == 200


async def test_another_origin_is_refused_even_with_the_token(served):
    for origin in ("null", "http://example.test", "http://127.0.0.1", f"{served.origin}0", f"{served.origin}.test"):
        assert await statuses(served.http, headers={"Origin": origin}) == {403}
    assert (await served.http.get("/", headers={"Origin": served.origin})).status_code == 200


@pytest.mark.parametrize("path", ["/mcp", "/actions/resolve"])
async def test_a_request_past_the_size_limit_is_refused_whether_or_not_it_says_its_size(served, path):
    body = b" " * (limits.REQUEST_BYTES + 1)

    async def in_chunks():
        yield body

    for content in (body, in_chunks()):
        assert (await served.http.post(path, content=content)).status_code == 413


async def test_every_reply_forbids_inline_script_other_sites_and_framing(served):
    for client, path in ((served.http, "/"), (served.http, "/nowhere"), (served.stranger, "/")):
        headers = (await client.get(path)).headers
        policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert headers["cache-control"] == "no-store"
        assert "set-cookie" not in headers
