"""A daemon in the test's own process, with HTTP on."""

from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pkd.client.ownership import Ownership
from pkd.daemon.worktree import Worktree
from pkd.store.project import Project
from pkd.web.switch import HttpSwitch
from tests.support.running import Running


class Served(Running):
    """`http` carries the token, and `stranger` does not."""

    def __init__(self, daemon):
        super().__init__(daemon.core)
        self.daemon, self.address = daemon, daemon.gateway.open_http(0, "tester")
        self.origin, self.token = self.address["mcp_url"].removesuffix("/mcp"), self.address["token"]
        self.page_origin = self.address["url"].partition("/#")[0]
        options = {
            "base_url": self.origin,
            "trust_env": False,
            "verify": False,
            "timeout": 60,
        }  # no certificates to load
        self.http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {self.token}"}, **options)
        self.stranger = httpx2.AsyncClient(**options)

    def mcp(self, query="", **options):
        return Client(streamable_http_client(self.address["mcp_url"] + query, http_client=self.http), **options)

    async def page(self, path, **query):
        response = await self.http.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.text


@asynccontextmanager
async def serving(root):
    started = anyio.Event()

    async def say_started(daemon):
        await daemon.core.catch_up()
        started.set()

    ownership = Ownership.take(str(root))
    daemon = Worktree(Project(root), ownership, companions=[HttpSwitch(None, None).run, say_started])
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(daemon.run)
        await started.wait()
        served = Served(daemon)
        async with served.http, served.stranger:
            yield served
        daemon.stop("the test is over")
    ownership.release()
