import pytest

CONCEPT = "---\ntype: Metric\n---\n"


def index(version):
    return {"index.md": f"---\nokf_version: '{version}'\n---\n# All\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.md": "---\ntype: [unclosed\n---\n"},
        {"a.md": "---\n- a list\n---\n"},
        {"a.md": b"---\ntype: \xff\n---\n"},
        {"part/index.md": CONCEPT},
        {"log.md": "# Log\n\n## Last week\n"},
        {"log.md": CONCEPT, **index("0.3")},
        {"README.md": "Text", **index("0.2")},
    ],
)
async def test_what_the_bundles_version_forbids_is_an_error_with_its_path(pkd, bundle, files):
    result = await pkd("validate_okf_bundle", bundle_dir=bundle(files))
    assert not result["valid"]
    assert [each["path"] for each in result["errors"]] == [next(iter(files))]


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"README.md": "Text", **index("0.3")}, "not a concept"),
        ({"log.md": CONCEPT + "## 2026-01-01\n"}, "no front matter"),
        ({"log.md": "- an entry without a date\n"}, "date headings"),
        ({"a.md": CONCEPT + "[gone](b.md)"}, "leads to no file"),
        ({"a.md": CONCEPT + "[out](%2e%2e/AGENTS.md)"}, "out of the bundle"),
        ({"a.md": "---\ntype: T\nstale_after: soon\n---\n"}, "neither a date"),
        ({"a.md": "---\ntype: T\nverified: {by: 'human:a'}\n---\n"}, "lacks by or at"),
        ({"a.md": "---\ntype: T\nstatus: [odd]\n---\n"}, "not draft"),
    ],
)
async def test_what_a_reader_must_tolerate_is_only_a_warning(pkd, bundle, files, warning):
    result = await pkd("validate_okf_bundle", bundle_dir=bundle(files))
    assert result["valid"]
    assert [warning in each for each in result["warnings"]] == [True]


async def test_a_later_version_unknown_keys_assets_and_hidden_files_are_accepted(pkd, bundle):
    concept = "---\ntype: Anything\nx-own: {a: 1}\n---\n[code](/run.py) [web](https://example.com) [up](#top)"
    files = {"a.md": concept, "run.py": "", ".drafts/b.md": "---\n[", **index("1.4")}
    result = await pkd("validate_okf_bundle", bundle_dir=bundle(files))
    assert result == {"valid": True, "profile": "okf-v1.4", "document_count": 1, "errors": [], "warnings": []}


@pytest.mark.parametrize("tool", ["validate_okf_bundle", "import_okf_bundle"])
async def test_a_bundle_is_a_real_folder_inside_the_project(pkd, bundle, tool):
    bundle({"inner/a.md": CONCEPT}, "../outside")
    (pkd.root / "link").symlink_to(pkd.root.parent / "outside")
    for folder in ("../outside", str(pkd.root.parent / "outside"), "link", "link/inner", ".git", ".", ""):
        assert (await pkd.refused(tool, bundle_dir=folder)).code == "unsafe_path"
    assert (await pkd.refused(tool, bundle_dir="missing")).code == "not_found"


async def test_a_bundle_past_the_size_limit_is_refused(pkd, bundle, monkeypatch):
    monkeypatch.setattr("pkd.model.limits.UNPACKED_BYTES", 2 * len(CONCEPT))
    folder = bundle({f"{name}.md": CONCEPT for name in "abc"})
    assert (await pkd.refused("validate_okf_bundle", bundle_dir=folder)).code == "limit_exceeded"
