"""Workers on a person's repository. tests/heavy/test_repos_*.py has the rest."""

from hiclaw.demo.scripted_model import call
from tests.support.repos import SUBMIT, TOKEN, bash, delivered, git, make_repo, outputs
from tests.support.server import Gate, eventually, in_turn


def test_a_result_is_a_diff_and_a_branch_and_the_working_tree_waits(server, api, tmp_path):
    shop = make_repo(tmp_path / "Shop", {"price.txt": "1\n", ".gitignore": "*.log\n"})
    before = git(shop, "rev-parse", "main")
    test = "grep -q 2 price.txt && test ! -e build.log && test -e ready"
    server.cli("repo", "add", ".", "--setup", "touch ready", "--test", test, cwd=shop)
    work = "echo 2 > price.txt; echo x > build.log; head -c 999 /dev/zero > logo.bin"
    server.hire("ann", in_turn(bash(work), SUBMIT))
    task_id = api.new_task("ann", repo="shop", deliverables=["logo.bin"])
    task = api.wait_task(task_id, "done", "failed", "blocked")
    assert (task["verified"], task["checks"], task["repo"]) == ("checked", [test], "shop")

    delivered(api, task_id)
    diff = api.get(f"/tasks/{task_id}/diff")
    assert [(file["path"], file["binary"]) for file in diff["files"]] == [
        ("logo.bin", True),
        ("price.txt", False),
    ]
    assert git(shop, "rev-parse", f"hiclaw/{task_id}") == diff["commit"]
    assert (git(shop, "rev-parse", "main"), git(shop, "status", "--porcelain")) == (before, "")
    assert [file["path"] for file in task["files"]] == ["changes.diff"]
    git(shop, "apply", "--check", input=api.file(f"shared/tasks/{task_id}/changes.diff"))

    api.post(f"/repos/results/{task_id}/merge")
    delivered(api, task_id, "merged")
    assert (shop / "price.txt").read_text() == "2\n"


def test_the_manager_hears_that_a_result_is_not_merged(server, api, model, tmp_path):
    server.cli("repo", "add", make_repo(tmp_path / "notes", {"a.txt": "1\n"}))
    server.hire("nora", in_turn(bash("echo 2 > a.txt"), SUBMIT))
    work = call("delegate", to="nora", title="Edit", spec="Edit it.", repo="notes")
    model.scripts["manager"] = in_turn(work, "Asked.", "Finished.")
    api.say("manager", "Have the notes edited.")
    api.wait_message("manager", "Finished.")
    assert "The default branch stays as it is" in model.requests_of("manager")[-1].heard


def test_three_workers_two_on_one_line_end_green_with_all_three_changes(server, api, forge):
    files = {"menu.txt": "tea\n", "check.sh": "! grep -r '^<<<<' *.txt && grep -q tea menu.txt\n"}
    bare, url = forge.host("cafe", files)
    added = {"source": url, "token": TOKEN, "checks": ["sh check.sh"], "pullRequests": "github"}
    api.post("/repos", added)
    all_started = Gate()

    def worker(change):
        async def script(asked):
            if asked.step == 0:
                return bash(change)
            await all_started.wait()
            if "It conflicts with" in asked.heard and not asked.results:
                pull = asked.heard.split("`git pull")[1].split("`")[0]
                return bash(f"git commit -qam Mine; git pull {pull}; echo tea pie jam > menu.txt")
            return SUBMIT

        return script

    jobs = {
        "bo": ("echo tea pie > menu.txt", "grep -q pie menu.txt"),
        "cy": ("echo tea jam > menu.txt", "grep -q jam menu.txt"),
        "di": ("echo 9-5 > hours.txt; git add .; git commit -qm Hours", "test -s hours.txt"),
    }
    for name, (change, _) in jobs.items():
        server.hire(name, worker(change))
    plan = [{"title": n, "spec": "Do.", "assignee": n, "checks": [c]} for n, (_, c) in jobs.items()]
    project = api.post("/projects", {"title": "Menu", "repo": "cafe", "tasks": plan})["id"]
    api.post(f"/projects/{project}/confirm")
    eventually(lambda: all_started.reached == 3, 60)
    all_started.open()
    eventually(lambda: api.get(f"/projects/{project}")["status"] == "completed", 90)

    branch = f"hiclaw/{project}"
    assert eventually(lambda: delivered(api, project)["pullRequest"]).endswith("/acme/cafe/pull/1")
    assert git(bare, "show", f"{branch}:menu.txt", f"{branch}:hours.txt") == "tea pie jam\n9-5"
    assert git(bare, "show", "main:menu.txt") == "tea"
    assert [(p["head"], p["base"], p["title"]) for p in forge.pulls] == [(branch, "main", "Menu")]
    tasks = api.get(f"/projects/{project}")["tasks"]
    assert sorted((t["attempts"], t["maxAttempts"]) for t in tasks) == [(1, 3), (1, 3), (2, 4)]


def test_only_granted_branches_can_be_pushed_and_the_token_stays_outside(server, api, forge):
    bare, url = forge.host("bank", {"a.txt": "a\n"})
    api.post("/repos", {"source": url, "token": TOKEN, "branches": ["fix/*"]})
    api.post("/repos", {"source": forge.host("vault", {"a.txt": "a\n"})[1], "token": TOKEN})
    refused = "HEAD:main HEAD:refs/heads/release HEAD:refs/heads/hiclaw/other HEAD:refs/tags/v1"
    script = in_turn(
        bash("echo b > a.txt; git commit -qam B; git push && git push origin HEAD:fix/a"),
        bash(f"git push origin {refused} :fix/a"),
        bash("env; cat .git/config; git ls-remote $HICLAW_GATEWAY_URL/git/vault.git"),
        SUBMIT,
    )
    server.hire("ed", script)
    task_id = api.new_task("ed", repo="bank")
    api.wait_task(task_id, "done")
    pushed, denied, seen, _ = outputs(api, task_id)
    assert "exit status" not in pushed
    assert denied.count("[remote rejected]") == 5
    assert "this branch was not granted to you" in denied
    assert "it takes the git-delegation skill" in seen
    refs = git(bare, "for-each-ref", "--format=%(refname:short) %(subject)").splitlines()
    assert refs == ["fix/a B", f"hiclaw/{task_id} B", "main By its owner"]
    assert TOKEN not in seen + str(api.get("/repos"))
    assert TOKEN.encode() not in server.written_down()
