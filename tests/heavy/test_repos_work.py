"""What happens to a checkout between a task's first step and its merge."""

import pytest

from hiclaw.demo.scripted_model import call, together
from tests.support.repos import SUBMIT, bash, commit, delivered, git, make_repo, outputs
from tests.support.server import Gate, eventually, in_turn

ENDED = ("done", "failed", "blocked")
PULL = "git pull origin $(git branch -r | grep -o 'hiclaw/proj.*')"


@pytest.fixture
def added(api, tmp_path):
    def add(name, files, **settings):
        folder = make_repo(tmp_path / name, files)
        api.post("/repos", {"source": str(folder), **settings})
        return folder

    return add


def run_project(api, repo, *tasks):
    plan = [{"title": task["assignee"], "spec": "Do it."} | task for task in tasks]
    project = api.post("/projects", {"title": "Plan", "repo": repo, "tasks": plan})["id"]
    api.post(f"/projects/{project}/confirm")
    return project, [task["id"] for task in api.get(f"/projects/{project}")["tasks"]]


def waiting_at(gate, step, script):
    async def wait(asked):
        if asked.step == step:
            await gate.wait()
        return script(asked)

    return wait


def test_a_clean_merge_that_breaks_a_check_goes_back(server, api, added):
    source = added("calls", {"lib.sh": "old() { :; }\n", "use-a.sh": "old\n"})
    check = 'for f in use-*.sh; do bash -ec ". ./lib.sh; . ./$f"; done'
    api.patch("/repos/calls", {"checks": [check]})
    started, first_is_in = Gate(), Gate()
    rename = bash("sed -i s/old/new/ lib.sh use-a.sh")
    server.hire("renamer", waiting_at(started, 1, in_turn(rename, SUBMIT)))
    fix = bash(f"git add .; git commit -qm B; {PULL}; echo new > use-b.sh")
    script = in_turn(bash("echo old > use-b.sh"), SUBMIT, fix, SUBMIT)
    server.hire("caller", waiting_at(first_is_in, 1, script))
    project, (first, second) = run_project(
        api, "calls", {"assignee": "renamer"}, {"assignee": "caller"}
    )
    eventually(lambda: first_is_in.reached)
    started.open()
    api.wait_task(first, "done")
    first_is_in.open()
    assert api.wait_task(second, *ENDED)["attempts"] == 2
    assert "it breaks a check" in server.model.requests_of("caller")[2].heard
    delivered(api, project)
    log = git(source, "log", "--format=%H", "--first-parent", f"hiclaw/{project}").split()
    assert git(source, "show", f"{log[0]}:use-b.sh") == "new"
    assert [file["path"] for file in api.get(f"/tasks/{second}/diff")["files"]] == ["use-b.sh"]


def test_resolving_a_conflict_by_dropping_the_other_change_is_caught(server, api, added):
    added("drop", {"a": "0\n"})
    started, late = Gate(), Gate()
    server.hire("early", waiting_at(started, 1, in_turn(bash("echo 1 > a"), SUBMIT)))
    ours = f"git commit -qam 2; {PULL} -X ours"
    server.hire(
        "late", waiting_at(late, 1, in_turn(bash("echo 2 > a"), SUBMIT, bash(ours), SUBMIT))
    )
    plan = {"assignee": "early", "checks": ["grep 1 a"]}, {"assignee": "late", "maxAttempts": 1}
    project, (first, second) = run_project(api, "drop", *plan)
    eventually(lambda: late.reached)
    started.open()
    api.wait_task(first, "done")
    late.open()
    task = api.wait_task(second, *ENDED)
    assert (task["state"], task["attempts"]) == ("failed", 2)
    assert "$ grep 1 a" in task["detail"]
    assert "+1" in api.get(f"/projects/{project}/diff")["patch"]

    api.post(f"/tasks/{second}/accept")
    assert api.wait_task(second, *ENDED)["state"] == "failed"
    assert "+1" in api.get(f"/projects/{project}/diff")["patch"]


def test_accepting_a_task_waives_its_own_checks_and_not_the_repositorys(server, api, added):
    added("waive", {"a": ""}, checks=["test -e a"])
    server.hire("harmless", in_turn(bash("touch b"), SUBMIT))
    server.hire("harmful", in_turn(bash("rm a"), SUBMIT))
    accepted = Gate()
    server.hire("slow", waiting_at(accepted, 1, in_turn(bash("touch c"), SUBMIT)))
    plan = [{"assignee": "harmless", "checks": ["false"]}, {"assignee": "harmful"}]
    plan = [task | {"maxAttempts": 1} for task in (*plan, {"assignee": "slow"})]
    project, (harmless, harmful, slow) = run_project(api, "waive", *plan)
    eventually(lambda: accepted.reached)
    for task_id, state in ((harmful, "failed"), (harmless, "done")):
        api.wait_task(task_id, "failed")
        api.post(f"/tasks/{task_id}/accept")
        assert api.wait_task(task_id, *ENDED)["state"] == state
    accepted.open()
    assert api.wait_task(slow, *ENDED)["verified"] == "checked"
    assert [file["path"] for file in api.get(f"/projects/{project}/diff")["files"]] == ["b", "c"]


def test_checks_and_review_see_the_frozen_commit_and_nothing_else(server, api, added):
    added("frozen", {"a": "0\n", ".gitignore": "secret\n"})
    work = "echo 1 > a; git commit -qam One; git push; echo 2 > a; touch secret; sh base/t.sh"
    server.hire("author", in_turn(bash(work), SUBMIT))
    look = (
        "git rev-parse HEAD; git status --short; cat a; ls; echo 3 > a; git commit -qam X; git push"
    )
    server.hire("critic", in_turn(bash(look), call("review", approve=True)))
    inputs = {"t.sh": "grep 2 a"}
    checks = ["sh base/t.sh", "test ! -e secret", "git rev-parse HEAD"]
    plan = {"assignee": "author", "reviewer": "critic", "checks": checks, "inputs": inputs}
    project, (task_id,) = run_project(api, "frozen", plan)
    task = api.wait_task(task_id, *ENDED)
    frozen = api.get(f"/tasks/{task_id}/diff")["commit"]
    assert (task["verified"], task["checkOutput"].split()[-1]) == ("reviewed", frozen)
    seen = server.model.requests_of("critic")[1].results[0]
    assert seen.startswith(f"{frozen}\n2\na\nbase\n") and "a reviewer cannot push" in seen
    assert api.get(f"/projects/{project}/diff")["commit"] == frozen


def test_nothing_that_a_worker_configures_runs_on_the_server(server, api, added, tmp_path):
    source = added("hooks", {"a.txt": "1\n2\n3\n4\n5\n", "hooks/keep": ""})
    git(source, "config", "core.hooksPath", "hooks")
    mark = tmp_path / "ran"
    program = f"touch {mark} 2>/dev/null; cat"
    names = "pre-receive update post-receive reference-transaction push-to-checkout post-checkout"
    work = f"""
        mkdir -p .git/hooks
        for h in {names} post-index-change; do
            printf '#!/bin/sh\\ntouch {mark} 2>/dev/null\\nexit 0\\n' | tee hooks/$h > .git/hooks/$h
            chmod +x hooks/$h .git/hooks/$h
        done
        echo '*.txt filter=x diff=x merge=x' > .gitattributes
        for key in filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver; do
            git config $key '{program}'
        done
        printf '[submodule "s"]\\npath = s\\nurl = {source}\\n' > .gitmodules
        sed -i s/1/one/ a.txt; git add .; git commit -qm Hooks; git push"""
    server.hire("tinker", in_turn(bash(work), SUBMIT))
    server.hire(
        "next", in_turn(bash("echo b > b.txt; git add .; git commit -qm B; git push"), SUBMIT)
    )
    for number, name in enumerate(("tinker", "next")):
        task_id = api.new_task(name, repo="hooks", checks=["test -x hooks/update"])
        assert api.wait_task(task_id, *ENDED)["state"] == "done"
        if not number:
            commit(source, {"a.txt": "1\n2\n3\n4\nfive\n"})
        assert "merged" in server.cli("repo", "merge", task_id).stdout
    assert (source / "a.txt").read_text().split() == ["one", "2", "3", "4", "five"]
    assert (source / "b.txt").exists() and not mark.exists()


def test_an_empty_repository_takes_a_project(server, api, added):
    source = added("blank", {})
    for name in ("one", "two"):
        server.hire(name, in_turn(bash(f"echo > {name}"), SUBMIT))
    project, _ = run_project(api, "blank", {"assignee": "one"}, {"assignee": "two"})
    eventually(lambda: api.get(f"/projects/{project}")["status"] == "completed", 60)
    server.cli("repo", "merge", project)
    assert sorted(path.name for path in source.iterdir()) == [".git", "one", "two"]


def test_a_teams_subtasks_merge_into_its_task(server, api, added):
    source = added("teamwork", {"a": ""}, checks=["test -e a"])
    crew = ("left", "right")
    parts = [call("delegate", to=name, title=name, spec="Do it.") for name in crew]
    server.model.scripts["boss"] = in_turn(together(*parts), "Waiting.", SUBMIT)
    for name in crew:
        server.model.scripts[name] = in_turn(bash(f"echo > {name}"), SUBMIT)
    workers = [{"name": name} for name in crew]
    api.post("/teams", {"name": "crew", "leader": {"name": "boss"}, "workers": workers})
    task_id = api.new_task("crew", repo="teamwork", checks=["test -e left -a -e right"])
    task = api.wait_task(task_id, *ENDED, timeout=60)
    assert (task["verified"], task["summary"]) == ("checked", "Done.")
    assert [api.task(part)["checks"] for part in task["subtasks"]] == [["test -e a"]] * 2
    delivered(api, task_id)
    assert git(source, "branch", "--format=%(refname:short)").split() == [
        f"hiclaw/{task_id}",
        "main",
    ]
    assert "- teamwork: checked by test -e a" in str(server.model.requests_of("boss")[0].messages)


def test_dependants_and_follow_ups_build_on_a_result(server, api, added):
    source = added("chain", {"log": ""})

    def script(asked):
        return SUBMIT if asked.results else bash("echo step >> log")

    server.hire("chained", script)
    first = api.new_task("chained", repo="chain")
    second = api.new_task("chained", repo="chain", dependsOn=[first])
    api.wait_task(second, "done")
    delivered(api, second)
    git(source, "checkout", "-q", f"hiclaw/{second}")
    commit(source, {"mine": "x"})
    git(source, "checkout", "-q", "main")
    third = api.post(f"/tasks/{second}/message", {"body": "More."})["id"]
    api.wait_task(third, "done")
    delivered(api, third)
    shown = git(source, "show", f"hiclaw/{second}:log", f"hiclaw/{second}:mine")
    assert shown.split() == ["step", "step", "step", "x"]


def test_a_follow_up_that_pushes_and_is_cancelled_loses_nothing(server, api, added):
    source = added("abandoned", {"a": ""})
    push = "touch half; git add half; git commit -qm Half; git push origin HEAD"
    steps = bash("touch first"), SUBMIT, bash(push), call("ask", question="?")
    steps = [*steps, bash("touch later"), SUBMIT]
    server.hire("quitter", lambda _: steps.pop(0))
    first = api.new_task("quitter", repo="abandoned")
    api.wait_task(first, "done")
    delivered(api, first)
    branch = f"hiclaw/{first}"

    def names(ref):
        return git(source, "ls-tree", "--name-only", ref).split()

    git(source, "checkout", "-q", branch)
    commit(source, {"mine": "x"})
    git(source, "checkout", "-q", "main")
    dropped = api.post(f"/tasks/{first}/message", {"body": "More."})["id"]
    api.wait_task(dropped, "blocked")
    api.post(f"/tasks/{dropped}/cancel")
    server.cli("repo", "merge", first)
    assert names("main") == ["a", "first"]
    assert names(branch) == ["a", "first", "half", "mine"]
    later = api.post(f"/tasks/{first}/message", {"body": "Other."})["id"]
    api.wait_task(later, "done")
    delivered(api, later)
    assert names(branch) == ["a", "first", "later", "mine"]


def test_a_retried_follow_up_keeps_what_a_later_one_delivered(server, api, added):
    source = added("overtaken", {"a": ""}, checks=["test ! -e bad"])
    commands = ["touch first", "touch retried bad", "touch later", "rm bad"]
    steps = [step for command in commands for step in (bash(command), SUBMIT)]
    steps[4:4] = [SUBMIT, SUBMIT]  # which use up the first follow-up's attempts
    server.hire("repeater", lambda _: steps.pop(0))
    first = api.new_task("repeater", repo="overtaken")
    api.wait_task(first, "done")
    retried = api.post(f"/tasks/{first}/message", {"body": "More."})["id"]
    api.wait_task(retried, "failed", timeout=90)
    api.wait_task(api.post(f"/tasks/{first}/message", {"body": "Other."})["id"], "done")
    api.post(f"/tasks/{retried}/retry")
    api.wait_task(retried, "done")
    delivered(api, retried)
    names = git(source, "ls-tree", "--name-only", f"hiclaw/{first}").split()
    assert names == ["a", "first", "later", "retried"]


def test_odd_files_arrive_and_unfit_work_is_returned_with_its_cause(server, api, added):
    source = added("odd", {"a": "same\n", "b": "size\n", "dir/c": "c\n", "gone": ""})
    work = (
        "mv a b; git -C dir/.. mv dir/ 新; rm gone; ln -s b link;"
        "printf 'x\\r\\n' > 'two words'; chmod +x b;"
        "head -c 40M /dev/urandom > big; mkdir node_modules; touch node_modules/x"
    )
    nested = "git init -q inner; git -C inner commit -q --allow-empty -m x"
    huge = (
        "rm -rf inner; truncate -s 270M huge; git config core.compression 0; git add huge;"
        "git commit -qm H; git push"
    )
    vast, undo = "git reset -q HEAD~; truncate -s 2G huge", "rm huge"
    steps = bash(work), bash(nested), SUBMIT, bash(huge), bash(vast), bash(undo), SUBMIT
    server.hire("oddity", in_turn(*steps))
    task_id = api.new_task("oddity", repo="odd")
    assert api.wait_task(task_id, *ENDED, timeout=170)["attempts"] == 2
    said = outputs(api, task_id)
    assert "inner is a repository of its own" in said[1]
    assert "a push has at most 256 MiB" in said[3] and "take over 256 MiB" in said[3]
    assert "The largest is huge" in said[4]
    server.cli("repo", "merge", task_id)
    names = sorted(path.name for path in source.iterdir())
    assert names == [".git", "b", "big", "link", "two words", "新"]
    assert (source / "link").read_text() == "same\n"
    assert (source / "two words").read_bytes() == b"x\r\n"
    assert (source / "big").stat().st_size == 40 << 20


def test_a_person_takes_over_by_pushing_the_branch(server, api, added):
    source = added("handed", {"a": "0\n"}, checks=["grep 7 a"])
    server.hire("stumped", in_turn(bash("echo 1 > a"), call("ask", question="Which?")))
    task_id = api.new_task("stumped", repo="handed")
    api.wait_task(task_id, "blocked")
    api.post(f"/tasks/{task_id}/takeover")
    git(source, "checkout", "-qb", f"hiclaw/{task_id}")
    mine = commit(source, {"a": "7\n"})
    api.post(f"/tasks/{task_id}/submit")
    assert api.wait_task(task_id, *ENDED)["verified"] == "checked"
    assert api.get(f"/tasks/{task_id}/diff")["commit"] == mine
