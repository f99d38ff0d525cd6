"""Includes, inheritance and merging, and what an untrusted source cannot do."""

import os
from pathlib import Path
from typing import Any

import pytest

from pkd.schema.compose import Composer
from pkd.schema.merge import Fault, merge, resolved
from pkd.schema.source_files import File, SourceError


@pytest.fixture
def src(tmp_path: Path) -> Path:
    folder = tmp_path / "context/schemas/src"
    (folder / "fragments").mkdir(parents=True)
    return folder


def compose(src: Path, text: str | bytes, **fragments: str) -> Any:
    (src / "kind.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    for name, fragment in fragments.items():
        (src / f"fragments/{name}.yaml").write_bytes(fragment.encode())
    composer = Composer()
    return resolved(composer.compose(composer.add_kind(File(src.parent, "src/kind.yaml"))).values)


def refusal(src: Path, text: str | bytes, **fragments: str) -> str:
    with pytest.raises(SourceError) as caught:
        compose(src, text, **fragments)
    return str(caught.value).removeprefix("context/schemas/src/")


def wrapped(strategy: str, value: Any) -> dict[str, Any]:
    return {"__merge": strategy, "value": value}


@pytest.mark.parametrize(
    ("inherited", "own", "merged"),
    [
        ({"a": {"x": 1, "y": 2}}, {"a": {"y": 3}}, {"a": {"x": 1, "y": 3}}),
        ([1, 2], [3], [3]),
        ({"x": 1}, "text", "text"),
        ({"x": 1}, wrapped("replace", {"y": 2}), {"y": 2}),
        ([1, 2], wrapped("concat", [2, 3]), [1, 2, 2, 3]),
        ({"k": {"enum": [1]}}, wrapped("name-merge", {"k": {"const": 1}}), {"k": {"enum": [1], "const": 1}}),
        ({"l": [{"name": "a", "x": 1}]}, wrapped("name-merge", {"l": [{"name": "a"}]}), {"l": [{"name": "a"}]}),
        ({}, {"l": wrapped("concat", [1])}, {"l": wrapped("concat", [1])}),
        (wrapped("concat", [1]), wrapped("concat", [2]), wrapped("concat", [1, 2])),
    ],
)
def test_merge_follows_the_strategy_and_changes_neither_operand(inherited: Any, own: Any, merged: Any) -> None:
    before = repr((inherited, own))
    assert merge(inherited, own) == merged
    assert repr((inherited, own)) == before


@pytest.mark.parametrize(
    ("inherited", "own", "message"),
    [
        ([1], wrapped("concatt", [2]), "Did you mean 'concat'"),
        ("text", wrapped("concat", [2]), "the inherited value"),
        ([1], wrapped("concat", 2), "this value"),
        ([1], wrapped("name-merge", {}), "two mappings"),
        ([1], {"__merge": "concat", "values": [2]}, "one other key"),
    ],
)
def test_a_wrong_wrapper_is_refused(inherited: Any, own: Any, message: str) -> None:
    with pytest.raises(Fault, match=message):
        merge(inherited, own)


def test_parents_merge_left_to_right_and_the_file_last(src: Path) -> None:
    values = compose(
        src,
        "name: K\nextends: [fragments/a.yaml, fragments/b.yaml]\nz: own\nalone: {__merge: concat, value: [1]}",
        a="{x: a, y: a, z: a, list: [a]}",
        b="{y: b, z: b, list: {__merge: concat, value: [b]}}",
    )
    assert values == {"name": "K", "x": "a", "y": "b", "z": "own", "list": ["a", "b"], "alone": [1]}


def test_extends_is_relative_to_the_file_and_include_to_the_folder(src: Path) -> None:
    values = compose(
        src,
        "name: K\nextends: fragments/a.yaml",
        a='extends: ../fragments/b.yaml\nouter:\n{% include "fragments/c.yaml" %}',
        b="b: 1",
        c="  inner: 2 {# a remark #}\n  braces: '{% raw %}{{x}}{% endraw %}'\n",
    )
    assert values == {"name": "K", "b": 1, "outer": {"inner": 2, "braces": "{{x}}"}}


def test_short_and_long_fields_override_each_other(src: Path) -> None:
    values = compose(
        src,
        "name: K\nextends: fragments/a.yaml\nfields: {a: {minimum: 1}, b: integer, c: Some words.}",
        a="spec_schema: {properties: {a: {type: number, minimum: 0}}}",
    )
    assert values["spec_schema"]["properties"] == {
        "a": {"type": "number", "minimum": 1},
        "b": {"type": "integer"},
        "c": {"type": "string", "description": "Some words."},
    }


def test_byte_order_marks_and_crlf_are_read(src: Path) -> None:
    text = '\ufeffname: K\r\n{% include "fragments/a.yaml" %}\r\n'
    assert compose(src, text, a="\ufefftext: |\r\n  a\r\n  b\r\n") == {"name": "K", "text": "a\nb\n"}


@pytest.mark.parametrize(
    ("text", "fragment", "expected"),
    [
        ('name: K\n{% include "fragments/a.yaml" %}\n', "a: 1\nb: 2\nb: 3\n", "fragments/a.yaml:3: Invalid YAML"),
        ('name: K\n{% include "fragments/a.yaml" %}\n', "name: L\n", "fragments/a.yaml:1: Invalid YAML"),
        ('name: K\n{% include "fragments/a.yaml" %}\na: 2\n', "a: 1\nb: 2\n", "kind.yaml:3: Invalid YAML"),
        ("name: K\n{# one\ntwo #}\na: b: c\n", "", "kind.yaml:4: Invalid YAML"),
        ("name: K\n\n{% include %}", "", "kind.yaml:3: Invalid Jinja"),
        ('name: K\n{% include "fragments/b.yaml" %}', "", "kind.yaml:2: 'fragments/b.yaml' is not a file"),
        ("name: K\nextends: fragments/a.yaml", "\nl: {__merge: add, value: []}", "fragments/a.yaml:2: __merge"),
        ("name: K\nextends: fragments/a.yaml\nl: {__merge: concat, value: []}", "l: 1", "kind.yaml:3: concat"),
        ("name: K\nextends: fragments/a.yaml", "\nextends: ../kind.yaml", "fragments/a.yaml:2: These sources"),
        ('{% include "fragments/a.yaml" %}', '\n{% include "kind.yaml" %}', "fragments/a.yaml:2: context/"),
        (b"name: K\ndescription: caf\xe9", "", "kind.yaml:2: The file is not UTF-8"),
        ("", "", "kind.yaml:1: A source is a YAML mapping"),
        ("kind: Schema\nspec: {}", "", "kind.yaml:1: A source needs `name"),
    ],
)
def test_errors_name_the_file_and_line(src: Path, text: str | bytes, fragment: str, expected: str) -> None:
    assert refusal(src, text, a=fragment).startswith(expected)


@pytest.mark.parametrize(
    "jinja",
    [
        "{{ 'x' * 10**10 }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ ''.__class__ }}",
        "{{ variable }}",
        "{% include 'a' ~ 'b' %}",
        "{% import 'fragments/a.yaml' as a %}",
        pytest.param("{{" + "(" * 5000 + "1" + ")" * 5000 + "}}", id="brackets"),
        pytest.param("{{" + "9" * 5000 + "}}", id="digits"),
    ],
)
def test_nothing_in_a_template_is_evaluated(src: Path, jinja: str) -> None:
    assert "the one Jinja tag is" in refusal(src, f"name: K\n{jinja}")


@pytest.mark.parametrize("leaf", ["", "# padding\n"])
def test_includes_cannot_multiply_without_end(src: Path, leaf: str) -> None:
    levels = {f"f{n}": f'{{% include "fragments/f{n + 1}.yaml" %}}' * 10 for n in range(12)}
    assert "expands to more than" in refusal(src, '{% include "fragments/f0.yaml" %}', **levels, f12=leaf)


def test_inheritance_cannot_multiply_without_end(src: Path) -> None:
    levels = {f"f{n}": f"extends: [f{n + 1}.yaml, f{n + 1}.yaml]" for n in range(40)}
    leaf = "l: {__merge: concat, value: [item]}"
    assert "expands to more than" in refusal(src, "name: K\nextends: fragments/f0.yaml", **levels, f40=leaf)


@pytest.mark.parametrize("link", ["extends: f{}.yaml", '{{% include "fragments/f{}.yaml" %}}'])
def test_long_chains_are_refused(src: Path, link: str) -> None:
    levels = {f"f{n}": link.format(n + 1) for n in range(100)}
    assert " 64 " in refusal(src, "name: K\nextends: fragments/f0.yaml", **levels, f100="a: 1")


@pytest.mark.parametrize("name", ["../outside.yaml", "builtin:../_generated/note.yaml", "{absolute}"])
@pytest.mark.parametrize("form", ["extends: '{}'", '{{% include "{}" %}}'])
def test_paths_stay_inside_the_source_folders(src: Path, form: str, name: str) -> None:
    outside = src.parent / "outside.yaml"
    outside.write_text("secret: 1")
    text = "name: K\n" + form.format(name.format(absolute=outside))
    assert "is not a file inside the source folder" in refusal(src, text)


@pytest.mark.parametrize("name", ["file.yaml", "folder/outside.yaml"])
def test_symbolic_links_are_not_followed(src: Path, tmp_path: Path, name: str) -> None:
    (tmp_path / "outside.yaml").write_text("secret: 1")
    (src / "file.yaml").symlink_to(tmp_path / "outside.yaml")
    (src / "folder").symlink_to(tmp_path)
    assert "symbolic link" in refusal(src, f"name: K\nextends: {name}")


def test_a_named_pipe_is_not_opened(src: Path) -> None:
    os.mkfifo(src / "pipe.yaml")
    assert "not a plain file" in refusal(src, "name: K\nextends: pipe.yaml")
