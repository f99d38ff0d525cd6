"""How much is hot, warm and cold, and what will be packed."""

from collections import Counter

from pkd.model.values import Json
from pkd.web.pages import Visit


async def tiers(visit: Visit) -> Json:
    described = await visit.call("describe_tiers")
    totals = sum((Counter(tier["kinds"]) for tier in described["tiers"].values()), Counter[str]())
    return described | {"totals": totals.most_common(), "policy": await visit.call("describe_archive_policy")}
