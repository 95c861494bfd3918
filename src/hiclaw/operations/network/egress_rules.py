"""The stored rules on what sandboxes may reach, and the scopes that they hold in."""

from dataclasses import replace

from hiclaw.domain import access, egress
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import ALWAYS, Standing, Target
from hiclaw.domain.gateway_records import EgressRule
from hiclaw.domain.records import Account, Approval, Project, Task
from hiclaw.ledger.transaction import Tx, below, under
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches

_ENDED = ("done", "cancelled", "completed")
# How long a rule is remembered for a service that is published from work that is done.
KEPT_SECONDS = 30 * 86400


def program(name: str, person: Account, room: str | None = None) -> Actor:
    """A service or an MCP server, which has the rules of its name and no other rights."""
    return Actor(Account(name, name, "consumer"), person, room=room)


def at_work(tx: Tx, actor: Actor) -> Actor:
    """A task's rules end with it, also for a connection that is still open."""
    ended = actor.task and tx.one(Task, id=actor.task, only="state").state in _ENDED
    return replace(actor, task=None) if ended else actor


def own_scope(name: str, task_id: str | None) -> str:
    return f"task:{task_id}" if task_id else f"agent:{name}"


def standing(tx: Tx, actor: Actor, target: Target) -> Standing:
    return _standing(tx, actor.name, at_work(tx, actor).task, target)


def is_covered(tx: Tx, approval: Approval) -> bool:
    """Whether rules allow by now what the approval asks for."""
    return all(
        _standing(tx, approval.agent, approval.task, Target.parse(host)) in ("private", "public")
        for host in approval.arguments["hosts"]
    )


def _scopes(tx: Tx, name: str, task_id: str | None) -> list[str]:
    scopes = [own_scope(name, task_id), f"agent:{name}", ALWAYS]
    if task_id:
        task = tx.one(Task, id=task_id)
        scopes += [f"task:{ancestor}" for ancestor in task.ancestors]
        scopes += [f"project:{task.project}"] if task.project else []
    return scopes


def _standing(tx: Tx, name: str, task_id: str | None, target: Target) -> Standing:
    scopes = _scopes(tx, name, task_id)
    found = tx.find(EgressRule, host=egress.patterns_for(target), scope=tuple(scopes))
    rules = [rule for rule in found if not has_ended(tx, rule.scope)]
    return egress.standing(target, scopes, rules, switches.is_on(tx, "yolo"))


def store(tx: Tx, actor: Actor, host: str, scope: str, **config: bool) -> EgressRule:
    tx.remove(EgressRule, host=host, scope=scope)
    event = "egress.denied" if config.get("denied") else "egress.allowed"
    tx.log(actor, event, host, scope=scope, private=config.get("private", False))
    tx.signal("egress")
    return tx.add(EgressRule(host, scope, config, actor.name, tx.now))


def hand_down(tx: Tx, actor: Actor, worker: str, task_id: str | None, heir: str) -> None:
    """Give `heir` the hosts of a Worker in its task. Only the admin passes on private ones."""
    scopes = tuple(scope for scope in _scopes(tx, worker, task_id) if scope != ALWAYS)
    hosts: dict[str, bool] = {}
    for rule in tx.find(EgressRule, scope=scopes, order="host"):
        private = bool(rule.config.get("private"))
        if not rule.config.get("denied") and (access.is_admin(actor) or not private):
            hosts[rule.host] = private or hosts.get(rule.host, False)
    scope = own_scope(heir, None)
    for host, private in hosts.items():
        if not tx.first(EgressRule, host=host, scope=scope):
            store(tx, actor, host, scope, private=private)


def owner(tx: Tx, scope: str) -> Task | Project | None:
    kind, _, key = scope.partition(":")
    if kind == "task":
        return tx.first(Task, id=key)
    return tx.first(Project, id=key) if kind == "project" else None


def has_ended(tx: Tx, scope: str) -> bool:
    found = owner(tx, scope)
    return found is not None and found.state in _ENDED


def sweep(tx: Tx) -> None:
    """Drop the rules of tasks and projects that have ended, once no service can inherit them."""
    for kind in ("task:", "project:"):
        for scope in {rule.scope for rule in tx.find(EgressRule, scope=under(kind))}:
            found = owner(tx, scope)
            if found and found.state == "cancelled":
                tx.remove(EgressRule, scope=scope)
            elif has_ended(tx, scope):
                tx.remove(EgressRule, scope=scope, at=below(tx.now - KEPT_SECONDS))


def forget(tx: Tx, name: str) -> None:
    """An account, a service or an MCP server is gone. A namesake inherits nothing."""
    conversations.withdraw_approvals(tx, agent=name, action=egress.ACTION)
    tx.remove(EgressRule, scope=f"agent:{name}")
    tx.signal("egress")
