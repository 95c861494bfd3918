"""Reading manifests as people save them."""

from codecs import BOM_UTF8

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import manifests
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.specs import SPECS

CLEAN = """\
apiVersion: hiclaw.io/v1beta1
kind: Worker
metadata:
  name: mei
spec:
  state: Running
  soul: |
    你是一名翻译。
    Be brief.
  mcpServers:
  - name: search
---
kind: Human
metadata:
  name: lin
spec:
  displayName: 林
  permissionLevel: 2
"""
WORKER = "kind: Worker\nmetadata: {name: mei}\nspec:\n"


def read(content):
    content = content.encode() if isinstance(content, str) else content
    return [(d.kind, d.name, d.spec, d.metadata) for d in manifests.parse("org.yaml", content)]


def test_a_clean_file():
    soul = "你是一名翻译。\nBe brief.\n"
    assert read(CLEAN) == [
        (
            "Worker",
            "mei",
            {"state": "Running", "soul": soul, "mcpServers": [{"name": "search"}]},
            {},
        ),
        ("Human", "lin", {"displayName": "林", "permissionLevel": 2}, {}),
    ]


SAVED = {
    "bom": BOM_UTF8 + CLEAN.encode(),
    "joined files with a bom each": CLEAN.replace("---\n", "---\n\ufeff"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "empty documents": f"---\n# staff\n---\n{CLEAN}---\n{{}}\n---\n",
    "lower case": CLEAN.replace("Running", "running").replace("Worker", "worker"),
    "quoted number": CLEAN.replace(": 2", ': "2"'),
    "later api": CLEAN.replace("hiclaw.io", "agentteams.io"),
    "mcp server by name": CLEAN.replace("- name: search", "- search"),
    "unset fields": CLEAN.replace("  state:", '  runtime: ""\n  skills:\n  state:'),
    "from kubectl": yaml.safe_dump(
        {
            "kind": "List",
            "items": [
                item | {"metadata": item["metadata"] | {"uid": "1f", "generation": 3}}
                for item in yaml.safe_load_all(CLEAN)
            ],
        }
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_other_ways_of_saving_give_the_same(how):
    assert read(SAVED[how]) == read(CLEAN)


def test_values_stay_as_typed():
    ((_, _, spec, _),) = read(WORKER + "  model: 4.10\n  env: {A: no, B: 007, C: , D: 2027-01-01}")
    assert spec == {"model": "4.10", "env": {"A": "no", "B": "007", "C": "", "D": "2027-01-01"}}


TEAM = "kind: Team\nmetadata: {name: web}\nspec:\n  leader: {name: lead}\n  workers:\n  - name: a\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("soul", "sole"),
            "org.yaml:7: spec.sole: unknown field; did you mean 'soul'",
        ),
        (CLEAN.replace("Level", "Levl"), "org.yaml:18: .*did you mean 'permissionLevel'"),
        (CLEAN.replace("metadata", "metdata"), "org.yaml:3: .*did you mean 'metadata'"),
        (TEAM + "  - name: b\n    skils: [x]", "org.yaml:8: spec.workers.1.skils: .*'skills'"),
        (TEAM + "  - name: a", "listed twice in this Team: a"),
        (TEAM.replace("  leader: {name: lead}\n", ""), "org.yaml:3: .*exactly one Leader"),
        (CLEAN.replace(": 2", ": 4"), "org.yaml:18: spec.permissionLevel"),
        (CLEAN.replace("mei", "Mei"), "org.yaml:4: metadata.name: 'Mei' must be"),
        (CLEAN.replace("---\n", ""), "org.yaml:12: 'kind' is given twice. Is a `---` missing"),
        (WORKER + "  idleTimeout: 1h\n  idle_timeout: 2h", "idleTimeout is given twice"),
        (WORKER + "  idleTimeout: 30", "org.yaml:4: .*not a duration"),
        (WORKER + "\tmodel: x", "org.yaml:4: .*spaces, not tabs"),
        (WORKER + "  soul: !!python/name:os.system x", "org.yaml:4: remove the tag"),
        (f"```yaml\n{CLEAN}```", "org.yaml:1: .*Markdown fence"),
        (CLEAN.replace("apiVersion: ", "apiVersion:\xa0"), "org.yaml:1: .*non-breaking"),
        (CLEAN.replace("state: ", "state："), "org.yaml:6: .*wide colon"),
        (CLEAN.replace("Worker", "Wroker"), "org.yaml:2: kind: .*'Worker'.*not 'Wroker'"),
        (CLEAN.encode("gbk"), "org.yaml:8: .*UTF-8"),
        ("- just\n- a list", "org.yaml:1: expected a resource"),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_line(content, message):
    with pytest.raises(Invalid, match=message):
        read(content)


def test_true_is_not_a_permission_level():
    with pytest.raises(Invalid, match="permissionLevel"):
        SPECS["Human"].parse({"displayName": "x", "permissionLevel": True})


def test_anchors_and_merges_work():
    content = TEAM + "  - &base {name: b, model: small}\n  - {<<: *base, name: c}"
    assert read(content)[0][2]["workers"][2] == {"name": "c", "model": "small"}


def doubling(line):
    return "a0: &a0 {x: y}\n" + "".join(line.format(n=n + 1, m=n) for n in range(25))


UNBOUNDED = {
    "deep": "[" * 100 + "]" * 100,
    "very deep": "[" * 1_000_000,
    "long": "[" + "a," * 900_000 + "]",
    "doubling lists": doubling("a{n}: &a{n} [*a{m}, *a{m}]\n"),
    "doubling merges": doubling("a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}\n"),
    "cycle": "&a [*a]",
    "wide cycle": "&a [" + "*a," * 150_000 + "]",
    "repeated text": f"a: &a {'x' * 1_000_000}\nb: [{'*a,' * 100}]",
    "large": "#" * (manifests.MAX_BYTES + 1),
}


@pytest.mark.parametrize("how", UNBOUNDED)
def test_the_loader_is_bounded(how):
    with pytest.raises((TooLarge, Invalid), match=r"at most|nesting depth"):
        read(UNBOUNDED[how])


texts = st.text(max_size=20) | st.sampled_from(["no", "null", "~", "<<", "=", "1.10", "a: b\n"])
names = st.from_regex(r"[a-z0-9][a-z0-9-]{0,8}", fullmatch=True)
free_form = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
agent_fields = {
    "model": texts,
    "soul": texts,
    "state": st.sampled_from(["running", "Sleeping", "STOPPED"]),
    "skills": st.lists(texts, max_size=2),
    "labels": st.dictionaries(texts, texts | st.booleans() | st.integers(), max_size=2),
    "mcpServers": st.lists(
        names | st.fixed_dictionaries({"name": names, "url": texts}), max_size=2
    ),
}
worker_fields = agent_fields | {
    "containerManaged": st.booleans(),
    "expose": st.lists(st.fixed_dictionaries({"port": st.integers(1, 65535)}), max_size=2),
    "channels": st.dictionaries(texts, free_form, max_size=2),
}
bodies = {
    "Worker": st.fixed_dictionaries({}, optional=worker_fields),
    "Manager": st.fixed_dictionaries({}, optional=agent_fields),
    "Team": st.fixed_dictionaries(
        {"leader": st.fixed_dictionaries({"name": names}, optional=worker_fields)},
        optional={"description": texts, "peerMentions": st.booleans()},
    ),
    "Human": st.fixed_dictionaries(
        {"displayName": texts.map("林{}".format), "permissionLevel": st.integers(1, 3)},
        optional={"note": texts, "accessibleTeams": st.lists(names, max_size=2)},
    ),
}


@pytest.mark.parametrize("kind", SPECS)
@given(data=st.data(), name=names)
def test_a_stored_spec_round_trips(kind, data, name):
    spec = SPECS[kind].parse(data.draw(bodies[kind])).given()
    document = {"kind": kind, "metadata": {"name": name}, "spec": spec}
    assert read(yaml.dump(document, Dumper=yaml.CSafeDumper, allow_unicode=True)) == [
        (kind, name, spec, {})
    ]


@given(
    st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("&*!<>[]{}:-?|#'\"\n \tax", max_size=6)
)
def test_a_damaged_file_is_read_or_refused_with_its_line(start, length, inserted):
    try:
        read(CLEAN[:start] + inserted + CLEAN[start + length :])
    except Invalid as refusal:
        assert str(refusal).split(":")[1].isdigit()
