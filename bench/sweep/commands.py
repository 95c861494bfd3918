"""Every CLI command that ends by itself. They run in this process, and start-up is added once."""

import contextlib
import re
import shlex
import statistics
import time

import typer
from typer.testing import CliRunner

from bench.sweep.stage import NARROW, Failed
from hiclaw.cli import main, rest
from tests.rights.world import PASSWORD
from tests.support import upstream

INTERFACE = "CLI"
# These run with narrow rights as well.
LISTS = """
    status; version; me; approvals; get workers; get teams; get humans
    get managers; get tasks; get projects; get schedules; get rooms; task list; project list
    schedule list; repo list; service list; share list; egress list; budget list; usage
    usage --by task; notify list; fs ls; fs ls shared/tasks/; fs du; fs leases; skill list
    task get $done; task log $done; project get $project; project get $project --mermaid
    project plan $project; knowledge search pears; memory search pears --agent tom
"""
# In order. `$made` is the id that the last `create` printed.
OTHERS = """
    doctor; audit; audit --actor pia; get workers -o yaml; get workers tom
    get teams alpha; worker status tom
    key list; provider list; provider get extra; provider test extra; model list; matrix links
    mcp list; mcp get tools; runtime list; template list; template search research; cache status
    skill search pdf; knowledge limits; memory notes --agent tom; repo show shop; repo diff $coded
    completion bash; matrix registration --domain example.org; service install --print
    create worker c1; update worker c1 --soul Kind.; apply worker c1 --soul Brief.
    apply -f worker.yaml; worker sleep c1; worker wake c1; worker ensure-ready c1; worker reset c1
    worker report-ready c1; create team ct --leader-name cl --workers c2,c3
    update team ct --description Changed.; create human ch --display-name C --permission-level 3
    update human ch --accessible-workers c1; human invite ch; create manager cm --model $model
    update manager cm --soul Kind.; export worker tom; template apply research --name c4
    worker revoke far; worker token far; login three; me --language en
    task create --to tom --title T --spec S; task amend $made --title U; task message $made Go.
    task pause $made; task resume $made; task reassign $made --to tim; task takeover $made
    task submit $made --file note.md --summary Done.; task wait $done; task download $done
    task cancel $queued; task retry $failed; task accept $failed; task review $review --approve
    approve $theirs; deny $theirs; answer $asking Yes.
    project pause $project; project resume $project; project create -f plan.yaml
    project confirm $made; project replan $made -f plan.yaml; project cancel $made
    project create -f ./plan.yaml; project confirm -o json $made; project pause -o json $made
    project complete $made
    schedule create cs --cron '0 9 * * *' --to tom --title T --spec S; schedule get cs
    schedule edit cs --title U; schedule disable cs; schedule enable cs; schedule run cs
    schedule delete cs; pause --all; resume; yolo on; yolo off
    repo add $source --name cr; repo update cr --test true; repo remove cr; repo deliver $coded
    key create ck; key grant ck --models $model; key rotate ck; key revoke ck
    notify set webhook $service/hook; notify test webhook
    provider add cp --url $provider --model $model --key-file key
    provider update cp --context-window 99999
    model price cp/$model --free; model alias ca cp/$model; model unalias ca; model default $model
    provider remove cp; budget set agent:c1 --tokens 1000; budget unset agent:c1
    mcp add cm --url $service/mcp; mcp refresh cm; mcp grant cm c1; mcp revoke cm c1; mcp remove cm
    egress allow cli.example.org; egress revoke cli.example.org
    service publish $done --command serve --port 8002; service get $site; service logs $site
    service restart $site; service public $site; service private $site
    skill install pdf --for agent:c1; skill update pdf --for agent:c1
    skill promote own --from tom --for team:beta
    skill rollback tidy --for team:alpha; skill remove pdf --for agent:c1
    fs put note.md shared/cli/note.md; fs cat shared/cli/note.md; fs get shared/cli/note.md got.md
    fs history shared/cli/note.md; fs ls -r teams/alpha/; fs lease shared/cli/
    fs release shared/cli/; fs rm shared/cli/note.md
    share add folder --name cf --agent c1; share remove cf; share diff site $running
    knowledge limit cli --person one; knowledge open cli; cache clear
    store hold cli; store release cli; import upstream/bucket --dry-run; delete worker c1
"""
FILES = {
    "worker.yaml": "{apiVersion: hiclaw.io/v1beta1, kind: Worker, metadata: {name: c0}, spec: {}}",
    "plan.yaml": "{title: Plan, tasks: [{title: T, spec: S, assignee: tom}]}",
    "note.md": "A note.",
    "key": "sk-SECRET",
    "folder/page.md": "A page.",
}
NOT_TIMED = {
    "runs until it is stopped": "up, demo, worker join, fs sync, matrix homeserver",
    "waits for a model's turn; `reply` measures one": "chat",
    "needs a stopped server": "setup, store move",
    "`backup` measures it": "backup, restore",
    "changes this machine's services": "service uninstall",
    "downloads a runtime": "runtime install",
    "runs whole jobs on a model": "eval",
    "needs a homeserver that is not the server's own": "matrix link, matrix unlink",
    "sends one request that works once, which is timed as a route": (
        "repo merge, share apply, notify remove, service remove, store collect"
    ),
}


def _lines(text):
    return [line.strip() for line in text.strip().replace("\n", ";").split(";")]


def start_up(stage):
    """What a new process costs before its first request, in milliseconds."""
    samples = []
    for _ in range(3):
        began = time.perf_counter()
        stage.server.cli("version")
        samples.append(1000 * (time.perf_counter() - began))
    return statistics.median(samples)


def run(stage):
    for name, content in FILES.items():
        (path := stage.folder / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    upstream.write(stage.folder / "work/upstream")
    stage.names["asking"] = stage.server.api.get("/me/inbox")["tasks"][0]["id"]
    command, before = typer.main.get_command(main.app), start_up(stage)
    runs = [(role, line) for line in _lines(LISTS) for role in ("a", NARROW)]
    with contextlib.chdir(stage.folder / "work"):
        for role, line in runs + [("a", line) for line in _lines(OTHERS)]:
            name = f"hiclaw {line}" + ", narrow rights" * (role == NARROW)
            words = shlex.split(stage.named(line, uses_up=True))
            stage.time(INTERFACE, name, lambda r=role, w=words: _invoke(stage, command, r, w))
            if timing := stage.times.get((INTERFACE, name)):
                timing.milliseconds += before
                timing.start_up = before
            stage.settle()


def _invoke(stage, command, role, words):
    env = {"HICLAW_DATA_DIR": str(stage.server.data), "HICLAW_AUTH_TOKEN": stage.tokens[role]}
    env["HICLAW_SANDBOX_ENGINE"] = stage.server.env["HICLAW_SANDBOX_ENGINE"]
    rest.server.cache_clear()
    with CliRunner().isolation(PASSWORD, env) as (output, *_):
        try:
            status = command.main(words, "hiclaw", standalone_mode=False)
        except Exception as failure:
            raise Failed(repr(failure)) from None
        printed = output.getvalue().decode()
    if status:
        raise Failed(f"exit status {status}: {printed}")
    if words[1:2] == ["create"] and (made := re.search(r"(task|proj)-\d[\w-]+", printed)):
        stage.names["made"] = made[0]
    return len(printed)


def _names(command, words=()):
    if not hasattr(command, "list_commands"):
        yield " ".join(words)
        return
    for name in command.list_commands(None):
        yield from _names(command.get_command(None, name), (*words, name))


def not_timed():
    reasons = {name: why for why, names in NOT_TIMED.items() for name in names.split(", ")}
    lines = _lines(LISTS) + _lines(OTHERS)
    for name in _names(typer.main.get_command(main.app)):
        if not any(f"{line} ".startswith(f"{name} ") for line in lines):
            yield f"hiclaw {name}", reasons.get(name)
