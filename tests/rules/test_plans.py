import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import plans
from hiclaw.domain.errors import Invalid

UPSTREAM = """\
# Project: 网站 (v2)

**ID**: proj-1
**Status**: active

## Team

- @ann:example.org:18080

## Task Plan

### Phase 1: Build

- [x] task-1 — Draft (first) — rough (assigned: @ann:example.org:18080)
  - Spec: /root/hiclaw-fs/shared/tasks/task-1/spec.md
- [ ] task-2 — Check (assigned: @Bob:example.org, depends on: task-1, task-0)
  - Spec: Read it twice.
  - **On REVISION_NEEDED**: return to task-1
  - **On REVISION_NEEDED**: reassign to @cy:example.org

## Change Log

- 2027-01-04T08:00:00Z admin: confirmed the project
- The client wants it in blue
"""


@st.composite
def graphs(draw):
    names = draw(st.permutations([f"t{number}" for number in range(draw(st.integers(1, 10)))]))
    needs = [draw(st.sets(st.sampled_from(names[:n]))) if n else set() for n in range(len(names))]
    return dict(sorted(zip(names, map(sorted, needs), strict=True)))


@given(graphs())
def test_each_task_comes_after_what_it_needs_and_a_valid_order_is_kept(graph):
    order = plans.in_order(graph)
    assert sorted(order) == sorted(graph)
    assert all(order.index(n) < order.index(task) for task in graph for n in graph[task])
    assert plans.in_order({task: graph[task] for task in order}) == order


def test_a_chain_is_not_interleaved_with_later_tasks():
    assert plans.in_order({"a": [], "b": ["a"], "c": ["elsewhere"]}) == ["a", "b", "c"]


def test_a_cycle_is_named():
    with pytest.raises(plans.Cycle) as refused:
        plans.in_order({"a": [], "b": ["a", "c"], "c": ["b"]})
    assert set(refused.value.nodes) == {"b", "c"}


@pytest.mark.parametrize(
    "saved",
    [
        UPSTREAM,
        UPSTREAM.replace("\n", "\r\n"),
        UPSTREAM.replace("\n", "\r"),
        UPSTREAM.replace("\n", "  \n").replace("  - ", "\t* "),
        UPSTREAM.replace("[x]", "[X]").replace("2 —", "2 -"),
        UPSTREAM.replace("(assigned: @Bob:example.org, ", "（assigned：bob，"),
        UPSTREAM.replace("Task Plan", "DAG Task Plan").replace("depends on", "depends"),
    ],
)
def test_upstreams_format_is_read_however_it_was_saved(saved):
    plan = plans.parse_plan(saved)
    assert plan.header["title"].value == "网站 (v2)"
    assert plan.lines == [
        plans.PlanLine(14, "x", "task-1", "Draft (first) — rough", "ann", [], "Build"),
        plans.PlanLine(
            16, " ", "task-2", "Check", "bob", ["task-1", "task-0"], "Build",
            "Read it twice.", "task-1", "cy",
        ),
    ]  # fmt: skip
    assert (plan.changes_seen, plan.remarks) == (1, ["The client wants it in blue"])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (" (assigned: @ann:example.org:18080)", "", "line 14: end the line with"),
        ("- [ ] task-2 —", "- task-2", "line 16: expected"),
        ("[ ]", "[-]", "line 16: .* not a marker"),
        ("return to task-1", "start again", "line 18: expected `return to"),
        ("tasks/task-1/", "tasks/task-9/", "line 15: this is the spec of task-9"),
        ("### Phase 1", "## Phase 1", "line 14: a task belongs under"),
        ("- The client", "- [ ] t3 — Late (assigned: ann)", "line 24: a task belongs under"),
        ("- The client", "## Notes\nThe client", "line 25: .* no other sections"),
        (UPSTREAM[UPSTREAM.index("- [ ] task-2") :], "", "no `## Change Log`"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(old, new, problem):
    with pytest.raises(Invalid, match=problem):
        plans.parse_plan(UPSTREAM.replace(old, new))
