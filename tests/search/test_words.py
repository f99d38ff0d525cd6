"""Search by words, which is all that there is without the model."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.invariants import index_equals_a_rebuild
from tests.support.trees import write_entity


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("rate-limit login", "Add a rate-limit to the login"),
        ("rate limit", "Add a rate-limit"),
        ("login?", "The login page"),
        ("don't", "We don't retry"),
        ("src/x.py", "It fails in src/x.py now"),
        ("C++", "Port it to C++"),
        ("NOT", "Do not merge"),
        ('"login', "The login page"),
        ("数据库", "我们需要迁移数据库到新的服务器"),
        ("迁移", "我们需要迁移数据库"),
        ("cafe", "Meet at the café"),
        ("migrating", "It migrates"),
        ("authent", "Rework authentication"),
        ("shardi", "Try sharding"),
        ("authenticati", "Rework authentication"),
        ("email", "Call getUserByEmail"),
        ("getuserbyemail", "Call getUserByEmail"),
        ("getUserByEmail", "Call get_user_by_email"),
        ("http server", "Subclass HTTPServer"),
        ("databse", "Move the database"),
        ("databsae", "Move the database"),
        ("moove databese", "Move the database"),
        ("数据库为什么很慢", "迁移数据库"),
        ("what is Ada's plan for this?", "Ada has a plan"),
        ("why do the uploads time out on slow links?", "An upload times out"),
        ("why did we choose it?", "We chose Postgres"),
        ("wrote", "Write it down"),
        ("needle", "hay " * 50_000 + "needle"),
    ],
    ids=lambda value: value[:20],
)
async def test_the_obvious_match_is_found(pkd, query, text):
    await pkd.add("Something else")
    item = (await pkd("create_entity", kind="WorkItem", spec={"title": "Item"}, body=text))["id"]
    best = (await pkd("search_entities", text=query))["result"][0]
    assert best["id"] == item
    assert text[-6:] in best["snippet"]


@settings(max_examples=300)
@given(
    st.text()
    | st.lists(st.sampled_from(['"', "(", ")", "*", ":", "^", "-", "NEAR", "AND", " ", "a", "\0", "库", "_"])).map(
        "".join
    )
)
async def test_no_text_is_a_syntax_error(pkd, text):
    assert (await pkd("search_entities", text=text[:60]))["result"] == []


async def test_an_id_finds_its_entity_first_and_then_what_mentions_it(pkd):
    item = await pkd.add("Target")
    other = await pkd.add("Other", description=f"Follows {item}.")
    assert await pkd.ids("search_entities", text=item, kind="WorkItem") == [item, other]
    assert (await pkd.ids("search_entities", text=item.split("-")[2]))[0] == item
    assert await pkd.ids("search_entities", text="BACK-20260615_1200-NoSuchThing-target") == []


async def test_titles_outrank_bodies_whatever_the_tier_and_logs_come_last(pkd, time):
    cold = await pkd.add("Quota quota")
    await pkd.finish(cold)
    time.advance(days=40)
    await pkd("create_archive", dry_run=False)
    body, title = await pkd.add("Other", description="quota " * 30), await pkd.add("A long title that ends in quota")
    event = await pkd("log_event", event_type="milestone", summary="Over quota")
    assert await pkd.ids("search_entities", text="quota", limit=2) == [cold, title, body, event["id"]]


@pytest.mark.parametrize("text", ["quota", "qouta", "why is the quota so low?"])
@pytest.mark.parametrize("sort", [{}, {"sort": "created"}])
async def test_log_entries_about_a_listed_entity_are_left_out_unless_they_are_asked_for(pkd, time, text, sort):
    other = await pkd.add("Other")
    event = await pkd("log_event", event_type="milestone", summary="Over quota", subject=other)
    time.advance(days=1)
    item = await pkd.add("Quota")
    for _ in range(20):
        await pkd("log_event", event_type="milestone", summary="Over quota", subject=item)
    assert await pkd.ids("search_entities", text=text, limit=1, **sort) == [item, event["id"]]
    assert len(await pkd.ids("search_entities", text=text, kind="LogEntry", **sort)) == 22


async def test_a_token_finds_all_that_share_it_however_it_was_pasted(pkd):
    old, new = "BACK-20260101_0000-NobleSage-one", "BACK-20260202_0000-NobleSage-two"
    write_entity(pkd.root, old, created="2026-01-01", description="What it is about", assignee="ACTOR-20260101_0000-X")
    write_entity(pkd.root, new, created="2026-02-02", type="bug")
    await pkd.settle()
    for text in ("NobleSage", "`noblesage`"):
        assert await pkd.ids("search_entities", text=text) == [new, old]
    assert await pkd.ids("search_entities", text="NobleSage", type="bug") == [new]
    for text in (old, f"({old}).", f"{old}.md"):
        rows = await pkd.rows("search_entities", text=text)
        assert [(row["id"], row["snippet"]) for row in rows] == [(old, "What it is about")]


def test_piped_rows_say_what_they_lack(command, root):
    write_entity(root, "BACK-login", title="Login timeout")
    assert command("search", "login", "walrus").stdout.rstrip("\n").split("\t")[5:] == ["", "lacks: walrus"]


async def test_packing_changes_no_order(pkd, time):
    draw = random.Random(1)
    words = ["quota", "cache", "socket", "billing", "parser", "deploy", "schema", "latency", "retry", "upload"]
    for _ in range(24):  # from few words, so that many tie
        title, text = " ".join(draw.sample(words, 2)), " ".join(draw.choices([*words, *"xyz" * 4], k=4))
        item = await pkd.add(title, description=text)
        await pkd("add_comment", id=item, text=draw.choice(words))
        if draw.random() < 0.5:
            await pkd("close_workitem", id=item)
    queries = [*words, "cache socket", "why is the upload quota so low?", "retry the billing parser deploy"]

    async def orders():
        return [await pkd.ids("search_entities", text=text, limit=200) for text in queries]

    before = await orders()
    time.advance(days=70)
    await pkd("create_archive", dry_run=False)
    assert {row["tier"] for row in await pkd.rows("search_entities", text="quota", kind="WorkItem")} == {"hot", "cold"}
    assert await orders() == before


async def test_pages_follow_on_when_only_the_rarest_words_are_read_at_first(pkd, monkeypatch):
    monkeypatch.setattr("pkd.search.scoring._MATCHES_READ", 3)
    monkeypatch.setattr("pkd.search.scoring._CANDIDATES", 2)
    for number in range(40):
        title = " ".join(word for word, every in (("cache", 2), ("socket", 3), ("zebra", 20)) if number % every == 0)
        write_entity(pkd.root, f"BACK-item-{number}", title=f"Item {title}", type="bug" if number == 3 else "task")
    await pkd.settle()
    question = "why does the zebra cache its socket?"
    whole = await pkd.ids("search_entities", text=question, limit=100)
    assert (whole[:2], len(whole)) == (["BACK-item-0", "BACK-item-20"], 27)
    assert await pkd.ids("search_entities", text=question, limit=4) == whole
    assert await pkd.ids("search_entities", text=question, type="bug") == ["BACK-item-3"]


async def test_a_row_says_which_words_it_lacks(pkd):
    await pkd.add("Login timeout")
    commented = await pkd.add("Login page")
    await pkd("add_comment", id=commented, text="The proxy drops it.")

    async def lacks(text):
        return {row["title"]: row.get("lacks") for row in await pkd.rows("search_entities", text=text, kind="WorkItem")}

    assert await lacks("login timeouts") == {"Login timeout": None}
    assert await lacks("timeout walrus") == {"Login timeout": ["walrus"]}
    assert (await lacks("why does the proxy drop a login?"))["Login page"] is None
    assert await lacks('"timeout login"') == await lacks("“timeout login”") == {}


async def test_a_slip_is_named_and_a_known_word_or_a_number_is_never_one(pkd):
    await pkd.add("Launch build12345")
    assert (await pkd("search_entities", text="lanuch"))["corrected"] == {"lanuch": "launch"}
    assert await pkd.ids("search_entities", text="build12346") == []
    lunch = await pkd.add("Lunch")
    assert await pkd.ids("search_entities", text="lunch", kind="WorkItem") == [lunch]


async def test_a_decision_in_force_comes_before_those_that_it_replaced(pkd):
    texts = [("Redis", "Use Redis."), ("A queue of our own", "Drop Redis."), ("Postgres", "Neither that nor Redis.")]
    first, second, third = [
        (await pkd("record_decision", title=title, decision=text, state="accepted"))["id"] for title, text in texts
    ]
    await pkd("supersede_decision", old_id=first, new_id=second)
    await pkd("supersede_decision", old_id=second, new_id=third)
    rows = await pkd.rows("search_entities", text="redis", kind="DecisionRecord", limit=1)
    assert [(row["id"], row.get("superseded_by")) for row in rows] == [(third, None), (second, third), (first, third)]
    assert await pkd.ids("search_entities", text="drop", kind="DecisionRecord") == [second]
    assert (await pkd.ids("search_entities", text=first))[0] == first


@pytest.mark.parametrize(
    ("query", "body", "snippet"),
    [
        ("quota", "## The **quota**\n\n- [x] see [the `docs`](http://a.b/c)\n> _soon_", "The quota see the docs soon"),
        ("quota", "| quota | 5 |\n|---|---|\n```sh\nrm *.py a_b_c 2 * 3\n```", "quota 5 rm *.py a_b_c 2 * 3"),
        ("item", "# First words", "First words"),
        ("item", "", ""),
        ("item", "# Item\n\nFirst words", "First words"),
        (
            "buildSkillSet",
            "Build a set of one skill.\n" + "hay " * 80 + "\nSee build_skill_set.",
            "See build_skill_set.",
        ),
        ('"low quota"', "The quota is low.\n" + "hay " * 80 + "\nA low quota.", "A low quota."),
        ("billing", "Some words.", "labels: area, billing"),
        ("why is the quota so low?", "A quota.\n" + "hay " * 80 + "\nA low quota.", "A low quota."),
    ],
)
async def test_a_snippet_is_plain_prose(pkd, query, body, snippet):
    spec = {"title": "Item", "priority": "medium"}
    await pkd("create_entity", kind="WorkItem", spec=spec, body=body, labels={"area": "billing"})
    assert (await pkd("search_entities", text=query))["result"][0]["snippet"] == snippet


async def test_a_replaced_text_leaves_no_word_behind(pkd, tmp_path):
    path = pkd.root / "context/workitems/BACK-odd.md"
    path.parent.mkdir(exist_ok=True)
    spec = '{title: "getUser\\0 cut", state: backlog, size: .inf, 7: [1.10, "a\\0b", 数据库]}'
    head = f"apiVersion: processkit.projectious.work/v2\nkind: WorkItem\nmetadata: {{id: BACK-odd}}\nspec: {spec}"
    for word in ("walrus", "narwhal"):
        path.write_bytes(f"\ufeff---\n{head}\n---\n\n{word} cafe\u0301\n".replace("\n", "\r\n").encode())
        await pkd.settle()
    assert await pkd.ids("search_entities", text="narwhal") == ["BACK-odd"]
    assert await index_equals_a_rebuild(pkd, tmp_path)


async def test_specs_and_labels_are_searched(pkd):
    decision = await pkd(
        "record_decision", title="T", decision="D", alternatives=[{"option": "sharding", "rejected_because": "B"}]
    )
    labelled = await pkd.add(labels={"area": "billing"})
    assert await pkd.ids("search_entities", text="sharding") == [decision["id"]]
    assert await pkd.ids("search_entities", text="billing") == [labelled]


async def test_filters_apply_before_the_limit(pkd):
    write_entity(
        pkd.root, "BACK-old", created="2020-01-01", type="bug", state="review", assignee="ACTOR-ci", labels={"x": 1}
    )
    for number in range(600):
        write_entity(pkd.root, f"BACK-new-{number}")
    await pkd.settle()
    for tool, arguments in [
        ("query_entities", {"state": "review"}),
        ("query_entities", {"owner": "ci"}),
        ("query_entities", {"label": "x=1"}),
        ("query_entities", {"until": "2020-01-01"}),
        ("query_workitems", {"type": "bug"}),
        ("search_entities", {"text": "work", "state": "review"}),
    ]:
        assert [row["id"] for row in (await pkd(tool, limit=5, **arguments))["result"]] == ["BACK-old"]
    assert len(set(await pkd.ids("query_entities", since="2021-01-01", limit=70))) == 600


async def test_an_irregular_form_counts_in_a_question_but_does_not_widen_an_exact_search(pkd):
    panel, holiday = await pkd.add("The left panel"), await pkd.add("Parental leave")
    assert await pkd.ids("search_entities", text="left", kind="WorkItem") == [panel]
    rows = (await pkd("search_entities", text="who has left?", kind="WorkItem"))["result"]
    assert {row["id"]: row.get("lacks") for row in rows} == {panel: None, holiday: None}


async def test_a_name_that_most_texts_hold_in_one_spelling_or_another_does_not_outweigh_a_rare_word(pkd):
    for number in range(8):
        await pkd.add(f"Step {number}", description="Calls get_user." if number % 2 else "Calls getuser.")
    rare = await pkd.add("Step", description="It hangs in a deadlock.")
    assert (await pkd.ids("search_entities", text="why is there a deadlock in getUser?"))[0] == rare


async def test_a_narrow_filter_finds_its_few_and_their_comments_behind_many_better_matches(pkd, monkeypatch):
    monkeypatch.setattr("pkd.search.scoring._CANDIDATES", 2)
    for number in range(6):
        await pkd.add(f"Cache and socket {'cache ' * number}")
    epic = await pkd.add("Epic")
    told, discussed, _ = [await pkd.add(title, parent=epic) for title in ("A long word on the cache", "Quiet", "Other")]
    await pkd("add_comment", id=discussed, text="It could be that one of the many sockets is still open.")
    found = await pkd.ids("search_entities", text="why does the cache need a socket?", container=epic)
    assert sorted(found) == sorted([told, discussed])
