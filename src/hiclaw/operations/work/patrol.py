"""The periodic round, as code. It speaks only when it has news, and calls no model for it."""

from collections import Counter

from hiclaw.domain import keys
from hiclaw.domain.access import SERVER
from hiclaw.domain.fields import seconds
from hiclaw.domain.records import (
    DEFAULT_MANAGER,
    PERSON_ROLES,
    Account,
    Approval,
    Project,
    Resource,
    Room,
    Setting,
    Task,
)
from hiclaw.domain.specs import ManagerConfig, ManagerSpec, TeamSpec
from hiclaw.domain.words import Words, joined, moment, phrase, term
from hiclaw.ledger.transaction import IS_SET, Tx, below
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.notifying import waiting
from hiclaw.operations.staff import worker_state
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import dispatch, schedules, task_views, transitions

LEAST_INTERVAL = 1.0
LONG_QUEUE = 5
MAX_FINDINGS = 30
MAX_HEARTBEAT_BYTES = 20_000


def tick(tx: Tx) -> float:
    """Do whatever has come due, and return when to look again."""
    schedules.fire_due(tx)
    for task in tx.find(Task, state="blocked", retry_at=below(tx.now + 1e-6)):
        transitions.unblock(tx, SERVER, task)
    config = _config(tx)
    stored = tx.first(Setting, name="patrol")
    state = dict(stored.value) if stored else {"last": {}, "reported": []}
    last = {}
    due = [schedules.next_due(tx)]
    for agent, interval in _rounds(tx, config).items():
        # `min` keeps a clock that was set back from putting the next round off.
        last[agent] = min(state["last"].get(agent, tx.now), tx.now)
        if tx.now >= last[agent] + interval:
            last[agent] = tx.now
            if not switches.is_on(tx, "paused"):
                _heartbeat(tx, agent)
                if agent == "manager":
                    state["reported"] = _round(tx, config, state["reported"])
        due.append(last[agent] + interval)
    switches.store(tx, "patrol", state | {"last": last})
    retry = tx.first(Task, state="blocked", retry_at=IS_SET, order="retry_at")
    return min(filter(None, [*due, retry.retry_at if retry else None]))


def _config(tx: Tx) -> ManagerConfig:
    manager = tx.one(Resource, kind="Manager", name=DEFAULT_MANAGER)
    return ManagerSpec.model_validate(manager.spec).config


def _teams(tx: Tx) -> dict[str, TeamSpec]:
    return {
        team.name: TeamSpec.model_validate(team.spec) for team in tx.find(Resource, kind="Team")
    }


def _rounds(tx: Tx, config: ManagerConfig) -> dict[str, float]:
    intervals = {"manager": config.heartbeat_interval}
    for team in _teams(tx).values():
        heartbeat = team.leader.heartbeat if team.leader else None
        every = heartbeat.every if heartbeat and heartbeat.enabled else team.heartbeat_every
        if every:
            intervals[team.leader_name] = every
    return {agent: max(seconds(every), LEAST_INTERVAL) for agent, every in intervals.items()}


def _heartbeat(tx: Tx, name: str) -> None:
    """Only a checklist that a person wrote is worth a model call."""
    agent = tx.first(Account, name=name)
    if not (agent and agent.can_work):
        return
    key = f"{keys.home(agent)}HEARTBEAT.md"
    file = files.latest(tx, key)
    checklist = files.text_of(tx, key, MAX_HEARTBEAT_BYTES) or ""
    says_something = any(line.strip()[:1] not in ("", "#") for line in checklist.splitlines())
    if not (file and says_something and tx.first(Account, name=file.author, role=PERSON_ROLES)):
        return
    room = tx.one(Room, id=agent.room if agent.role == "manager" else rooms.leader_room(name))
    conversation = conversations.for_room(tx, room, name)
    if not conversation.due:
        prompt = "Heartbeat. Go through this list; answer HEARTBEAT_OK if nothing needs saying."
        conversations.deliver(tx, conversation, f"[server] {prompt}\n\n{checklist}", file.author)


def _round(tx: Tx, config: ManagerConfig, reported: list[str]) -> list[str]:
    """Returns what now stands reported, so that a finding is told once while it lasts."""
    dispatch.put_back_expired(tx)
    _block_stalled(tx)
    _rest_idle(tx, config)
    findings = _findings(tx, tx.now - seconds(config.heartbeat_interval))
    known = set(reported)
    if news := [line for key, line in findings.items() if key not in known]:
        more = (
            [phrase("- and {count} more", count=len(news) - MAX_FINDINGS)]
            if len(news) > MAX_FINDINGS
            else []
        )
        admin = directory.admin(tx)
        room = directory.notify_room(tx, config.notify_channel) or tx.one(Room, id=admin.room)
        report = joined("\n", [phrase("[Heartbeat Report]"), "", *news[:MAX_FINDINGS], *more])
        messages.notice(tx, room.id, report, to=admin.name)
        overdue = {key.partition("/")[0]: findings[key] for key in findings if key not in known}
        waiting.remind(tx, overdue, told=admin.name)
    return list(findings)


def _block_stalled(tx: Tx) -> None:
    """A step is one model call and its commands, each with a time limit of its own."""
    silent_since = tx.now - 2 * (tx.settings.command_timeout + tx.settings.model_timeout)
    for task in tx.find(Task, state="running", updated_at=below(silent_since)):
        if directory.account(tx, task.assignee).active_at < silent_since:
            detail = phrase(
                "{assignee} has made no step since {time}.",
                assignee=task.assignee,
                time=moment(silent_since),
            )
            transitions.block(tx, SERVER, task, "stuck", detail)


def _rest_idle(tx: Tx, config: ManagerConfig) -> None:
    of_team = {
        name: team.leader.worker_idle_timeout for name, team in _teams(tx).items() if team.leader
    }
    own = {
        worker.name: worker.spec.get("idleTimeout") for worker in tx.find(Resource, kind="Worker")
    }
    for worker in tx.find(Account, role=("worker", "leader"), asleep=False):
        timeout = own[worker.name] or of_team.get(worker.team or "") or config.worker_idle_timeout
        is_idle = tx.now - worker.active_at >= seconds(timeout)
        if is_idle and not worker_state.holds_work(tx, worker):
            tx.change(worker, asleep=True)
            tx.log(SERVER, "worker.sleep", worker.name, idle=timeout)


def _findings(tx: Tx, since: float) -> dict[str, Words]:
    """What has waited a whole round for a person or for a free Worker."""
    findings = {}
    waited = tx.find(Task, state=("blocked", "review", "queued"), updated_at=below(since))
    for task in waited:
        able = directory.account(tx, task.assignee).can_work
        if task.reason not in ("paused", "approval") and not (task.state == "queued" and able):
            # The report may go to a shared room.
            hidden = phrase(
                "- a private task of {person} is {state}",
                person=task.person,
                state=term(task.state),
            )
            line = hidden if task.private else task_views.line(tx, task)
            findings[f"{task.id}/{task.state}/{task.reason}"] = line
    for approval in tx.find(Approval, state="pending", created_at=below(since)):
        findings[approval.id] = phrase(
            "- approval {approval} of {agent} has no answer yet",
            approval=approval.id,
            agent=approval.agent,
        )
    for project in tx.find(Project, state="planning", created_at=below(since)):
        findings[project.id] = phrase(
            "- the plan of {project} waits for {person} to confirm it",
            project=project.id,
            person=project.person,
        )
    return findings | _capacity(tx, [task for task in waited if task.state == "queued"])


def _capacity(tx: Tx, queued: list[Task]) -> dict[str, Words]:
    findings = {
        f"queue/{name}": phrase(
            "- {length} tasks queue for {name}; another Worker would help", length=length, name=name
        )
        for name, length in Counter(task.assignee for task in queued).items()
        if length >= LONG_QUEUE
    }
    slots = tx.settings.max_turns
    if queued and tx.count(Task, state="running") >= slots:
        findings["slots"] = phrase(
            "- all {slots} slots are in use; HICLAW_MAX_TURNS sets their number", slots=slots
        )
    return findings
