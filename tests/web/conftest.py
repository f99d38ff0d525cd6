import pytest

from tests.web.serving import serving


@pytest.fixture
async def served(root):
    async with serving(root) as daemon:
        yield daemon
