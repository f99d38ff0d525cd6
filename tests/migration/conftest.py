import pytest


@pytest.fixture
def draft(pkd):
    async def draft(*operations):
        drafted = await pkd(
            "draft_migration",
            kind="data-fix",
            summary="Tidy up",
            affected_files=[],
            operations=list(operations) or None,
        )
        return drafted["id"]

    return draft


@pytest.fixture
def migrate(pkd, draft):
    """Drafts, plans and executes, and checks that this raised no drift."""

    async def migrate(*operations):
        drift = await pkd.drift()
        migration = await draft(*operations)
        await pkd("plan_migration", id=migration)
        result = await pkd("execute_migration", id=migration)
        assert await pkd.drift() == drift
        return result

    return migrate


@pytest.fixture
def refusal(pkd, draft):
    async def refusal(*operations):
        return await pkd.refused("plan_migration", id=await draft(*operations))

    return refusal
