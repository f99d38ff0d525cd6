"""The built-in schemas, and generating a project's own."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from pkd.model.errors import InvalidArgument
from pkd.model.yaml_read import load
from pkd.schema.generate import Generation, generate, scaffold
from pkd.schema.locations import BUILTIN_SCHEMAS, DATA_ROOT

BUILTIN = {path.stem: load(path.read_text())["spec"] for path in (BUILTIN_SCHEMAS / "_generated").iterdir()}
INCIDENT = "name: Incident\nextends: Record\n"


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    folder = tmp_path / "context/schemas"
    (folder / "src").mkdir(parents=True)
    (folder / "_generated").mkdir()
    return folder


def run(folder: Path, kinds: list[str] | None = None, **sources: str) -> Generation:
    for name, text in sources.items():
        (folder / f"src/{name}.yaml.j2").write_text(text)
    return generate(folder, kinds)


def applied(folder: Path, **sources: str) -> dict[str, Any]:
    """Writes what is generated, and gives each new spec by its file's stem."""
    generation = run(folder, None, **sources)
    assert generation.errors == []
    for name, text in generation.files.items():
        (folder / "_generated" / name).write_text(text)
    return {name.removesuffix(".yaml"): load(text)["spec"] for name, text in generation.files.items()}


def only_error(generation: Generation) -> str:
    assert (generation.files, generation.removed, generation.rebuilt) == ({}, [], [])
    [error] = generation.errors
    return "{path}:{line}: {message}".format_map(error).removeprefix("context/schemas/")


def test_the_committed_schemas_are_up_to_date() -> None:
    generation = generate(BUILTIN_SCHEMAS)
    assert generation.errors == []
    assert [*generation.files, *generation.removed] == [], "run: python -m pkd.schema.generate"


def test_the_whole_ontology_is_built_in() -> None:
    classes = Counter(spec["class"] for spec in BUILTIN.values())
    assert classes == {"primitive": 22, "discriminator": 24, "composition": 24, "support": 5}


def test_every_built_in_field_is_described() -> None:
    bare = [
        (stem, name)
        for stem, spec in BUILTIN.items()
        for name, field in spec["spec_schema"]["properties"].items()
        if "description" not in field
    ]
    assert bare == []


def test_each_variant_is_in_the_vocabulary_of_its_parent() -> None:
    variants = [spec for spec in BUILTIN.values() if "discriminator" in spec]
    for spec in variants:
        field, value = spec["discriminator"]["field"], spec["discriminator"]["value"]
        assert value in BUILTIN[spec["parent"].lower()][f"known_{field}s"]
        assert spec[f"known_{field}s"] == [value]
        assert spec["spec_schema"]["properties"][field]["default"] == value


def test_only_four_built_in_kinds_are_ever_archived() -> None:
    kept = {stem for stem, spec in BUILTIN.items() if "retention" in spec}
    assert kept == {"workitem", "migration", "decisionrecord", "logentry"}


def test_a_template_is_not_treated_as_work() -> None:
    template = BUILTIN["workitemtemplate"]
    assert not template.keys() & {"guards", "retention", "sharding"}
    assert template["lifecycle"] == BUILTIN["workitem"]["lifecycle"]


def test_a_list_rebuilds_those_kinds_and_their_ancestors() -> None:
    assert generate(BUILTIN_SCHEMAS, ["risk", "Migration"]).unchanged == [
        *("Command", "Event", "Migration", "Proposition", "Risk")
    ]


def test_the_manual_s_example_generates(folder: Path) -> None:
    manual = (DATA_ROOT / "docs/schemas.md").read_text()
    [source] = re.findall(r"```yaml\n(name: Incident\n.*?)```", manual, re.DOTALL)
    incident = applied(folder, incident=source)["incident"]
    assert (incident["class"], incident["id_prefix"]) == ("project", "INC")
    assert "Record" in incident["interfaces"]
    assert incident["spec_schema"]["required"] == ["title", "kind", "severity", "state"]
    assert incident["spec_schema"]["properties"]["kind"]["default"] == "general"
    assert incident["spec_schema"]["properties"]["closed_at"]["format"] == "date-time"
    assert incident["lifecycle"] == {
        "initial": "open",
        "terminal": ["closed"],
        "states": {
            "open": {"transitions": [{"to": "mitigated"}, {"to": "closed"}]},
            "mitigated": {"transitions": [{"to": "closed"}]},
            "closed": {"transitions": []},
        },
    }


@pytest.mark.parametrize("parent", ["DecisionRecord", "builtin:compositions/decision-record.yaml.j2"])
def test_a_new_kind_takes_its_parent_s_rules_but_not_its_identity(folder: Path, parent: str) -> None:
    spec = applied(folder, a=f"name: CaseStudy\nextends: {parent}")["casestudy"]
    assert (spec["id_prefix"], spec["event_prefix"]) == ("CASESTUDY", "casestudy")
    assert spec["default_directory"] == "context/case-studies"
    assert not spec.keys() & {"retention", "events"}
    assert spec["lifecycle"] == BUILTIN["decisionrecord"]["lifecycle"]


def test_a_built_in_kind_can_be_changed(folder: Path) -> None:
    source = "name: WorkItem\nextends: WorkItem\nlifecycle: {review: [qa], qa: [done]}\nretention: null"
    spec = applied(folder, a=source)["workitem"]
    assert spec["lifecycle"]["states"]["review"] == {"transitions": [{"to": "qa"}]}
    assert "retention" not in spec
    for key in ("class", "id_prefix", "sharding", "guards", "state_machine"):
        assert spec[key] == BUILTIN["workitem"][key]


@pytest.mark.parametrize("parent", ["Proposition", "Container", "Binding"])
def test_variants_follow_a_change_to_their_parent(folder: Path, parent: str) -> None:
    specs = applied(folder, a=f"name: {parent}\nextends: {parent}\nfields: {{team: string}}")
    assert specs.keys() == {stem for stem in BUILTIN if stem.partition("-")[0] == parent.lower()}
    assert all("team" in spec["spec_schema"]["properties"] for spec in specs.values())


def test_a_project_can_add_a_variant(folder: Path) -> None:
    source = "name: Outage\nextends: WorkItem\ndiscriminator: {field: type, value: outage}"
    spec = applied(folder, a=source)["workitem-outage"]
    assert (spec["parent"], spec["id_prefix"], spec["known_types"]) == ("WorkItem", "BACK", ["outage"])
    assert spec["event_prefix"] == "workitem"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("id_prefx: INC", "Did you mean 'id_prefix'?"),
        ("id_prefix: inc", "upper-case"),
        ('id_prefix: "INC\\n"', "upper-case"),
        ("id_prefix: BACK", "belongs to WorkItem"),
        ("default_directory: context/../elsewhere", "a folder under context/"),
        ("default_directory: /tmp/context", "a folder under context/"),
        ("default_directory: context/.cache", "a folder under context/"),
        ("default_directory: context/templates/incidents", "cannot be kept in context/templates/"),
        ("sharding: {template: '../{year}'}", "a relative folder"),
        ("file_pattern: '{titel}/x.md'", "Did you mean 'title'?"),
        ("lifecycle: {open: [closd], closed: []}", "Did you mean 'closed'?"),
        ("lifecycle: {open: [], closed: []}", "No transition leads"),
        ("lifecycle: {Open: []}", "lower-case"),
        ("lifecycle: [open]", "lifecycle: "),
        ("stamps: {closed: closed_at}", "not a state"),
        ("retention: {after_day: 3, after_days: 3}", "Unknown key 'after_day' in retention"),
        ("guards: {always: [supersesion]}", "Did you mean 'supersession'?"),
        ("references: {owner: {to: [Acter]}}", "Did you mean 'Actor'?"),
        ("references: {ownr: {}}", "Did you mean 'owner'?"),
        ("required: [titel]", "Did you mean 'title'?"),
        ("fields: {a: {type: text}}", "Invalid JSON Schema"),
        ("fields: {a: {type: string, format: datetime}}", "Invalid JSON Schema"),
        ("fields: {a: {pattern: '('}}", "Invalid JSON Schema"),
        ("fields: {a: {pattern: '(.{100}){90}x+'}}", "Invalid JSON Schema"),
        ("fields: {a: {$ref: '#/nowhere'}}", "Invalid JSON Schema"),
        ("fields: {a: {$ref: other.json}}", "stays inside its own schema"),
        ("fields: {a: {maxLenght: 3}}", "Did you mean 'maxLength'?"),
        ("fields: {a: {description: one, two}}", "Quote text"),
        ("fields: {a: {enum: [x], default: y}}", "not in its enum"),
        ("fields: {kind: {enum: [x]}}", "come from known_kinds"),
        ("fields: {a: 3}", "fields.a"),
    ],
)
def test_a_faulty_source_is_refused_at_its_line(folder: Path, line: str, message: str) -> None:
    error = only_error(run(folder, good="name: Good", incident=f"{INCIDENT}{line}\ndescription: Last.\n"))
    assert error.startswith("src/incident.yaml.j2:3: ")
    assert message in error


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("name: Incident\nextends: Recrod", "Did you mean 'Record'?"),
        ("name: Release\nextends: Record", "Release is built in"),
        ("name: Hazard\nextends: Proposition\ndiscriminator: {field: kind, value: risk}", "belongs to Risk"),
        ("name: Hazard\ndiscriminator: {field: kind, value: hazard}", "extends the kind that it varies"),
        ("name: ../x", "begin with a capital"),
        ("name: A\nlifecycle: {open: []}\nretention: {after_days: 1}", "retention needs `states`"),
        pytest.param("name: A\nspec_schema: {allOf: [" + "{pattern: a}," * 400 + "]}", "patterns", id="patterns"),
    ],
)
def test_a_kind_that_cannot_stand_is_refused(folder: Path, source: str, message: str) -> None:
    assert message in only_error(run(folder, a=source))


def test_a_fault_in_a_parent_is_reported_once_where_it_is(folder: Path) -> None:
    generation = run(folder, a="name: A\n\ntitle_feild: x", b="name: B\nextends: A", c="name: C\nextends: A")
    assert only_error(generation).startswith("src/a.yaml.j2:3: Unknown key")


@pytest.mark.parametrize(
    ("second", "message"), [("name: A", "defines the same kind"), ("name: B\nid_prefix: A", "belongs to B")]
)
def test_two_sources_cannot_claim_one_name_or_prefix(folder: Path, second: str, message: str) -> None:
    assert message in run(folder, ["A"], a="name: A", b=second).errors[0]["message"]


def test_flat_schemas_keep_their_prefixes_and_can_be_referred_to(folder: Path) -> None:
    (folder / "model.yaml").write_text("metadata: {target_kind: Model}\nspec: {id_prefix: MODEL}")
    (folder / "scope.yaml").write_text("metadata: {target_kind: Scope}\nspec: {id_prefix: SCOPE}")
    source = INCIDENT + "references: {subject: {to: [Model]}}\n"
    assert run(folder, a=source, b="name: Scope\nextends: Scope").rebuilt == ["Incident", "Scope"]
    assert "belongs to Model" in only_error(run(folder, a=source + "id_prefix: MODEL"))


def test_only_what_differs_is_rebuilt(folder: Path) -> None:
    applied(folder, a="name: A", b="name: B")
    checked_out = folder / "_generated/a.yaml"
    checked_out.write_bytes(checked_out.read_bytes().replace(b"\n", b"\r\n"))
    generation = run(folder, b="name: B\nid_prefix: BEE")
    assert (list(generation.files), generation.rebuilt, generation.unchanged) == (["b.yaml"], ["B"], ["A"])


def test_a_list_leaves_other_kinds_alone(folder: Path) -> None:
    applied(folder, gone="name: Gone")
    (folder / "src/gone.yaml.j2").unlink()
    generation = run(folder, ["B", "Note"], a="name: A", b="name: B\nextends: A", c="name: C\nwrong: 1")
    assert (generation.rebuilt, generation.unchanged, generation.removed) == (["A", "B"], ["Note"], [])
    assert "Did you mean 'Note'?" in only_error(run(folder, ["Noet"]))


def test_files_that_pkd_did_not_generate_are_neither_removed_nor_replaced(folder: Path) -> None:
    applied(folder, gone="name: Gone")
    (folder / "src/gone.yaml.j2").unlink()
    (folder / "_generated/incident.yaml").write_text("# Written some other way.\n")
    assert run(folder).removed == ["gone.yaml"]
    assert only_error(run(folder, a=INCIDENT)).startswith("_generated/incident.yaml:1: pkd did not generate")


def test_processkit_sources_are_left_alone(folder: Path) -> None:
    (folder / "src/registry.yaml").write_text("version: 1\nkinds: {}\n")
    assert "written for processkit's generator" in only_error(run(folder, a=INCIDENT))


@pytest.mark.parametrize("name", ["src", "_generated"])
def test_linked_folders_are_refused(folder: Path, tmp_path: Path, name: str) -> None:
    (folder / name).rename(tmp_path / "elsewhere")
    (folder / name).symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in only_error(generate(folder))


def test_a_folder_without_sources_generates_nothing(tmp_path: Path) -> None:
    assert generate(tmp_path) == Generation()


@pytest.mark.parametrize("name", ["Incident", "Log", "Template", "No", "WorkItem", "Risk", "Scope", "ART"])
def test_a_scaffold_generates_as_it_is(folder: Path, name: str) -> None:
    path, text = scaffold(name)
    (folder / "src" / path).write_text(text)
    generation = generate(folder)
    assert (generation.errors, generation.rebuilt) == ([], [name])


@pytest.mark.parametrize("name", ["", "incident", "../Up", "Two Words"])
def test_a_scaffold_needs_a_kind_s_name(name: str) -> None:
    with pytest.raises(InvalidArgument):
        scaffold(name)
