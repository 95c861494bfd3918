"""What people decide about the network: rules, and answers to requests for a host."""

from hiclaw.domain import access, egress, text
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import ALWAYS, RuleName, RuleRequest, Target
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound
from hiclaw.domain.gateway_records import EgressRule
from hiclaw.domain.records import SYSTEM, Account, Approval, Conversation, Json, Task
from hiclaw.domain.words import Words, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.messaging import messages
from hiclaw.operations.network import egress_rules
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import transitions

# Of a task whose checks wait for a host.
HELD_DETAIL = phrase("Its checks wait for approval of a host.")


def allow(tx: Tx, actor: Actor, request: RuleRequest) -> Json:
    host, scope = egress.pattern(request.host), _scope(tx, actor, request)
    if request.private or host.startswith("*."):
        access.require_admin(actor, "allow a private address or a whole domain")
    if request.private and host.startswith("*."):
        raise Invalid("A private address is granted by its exact name, without `*.`.")
    if not request.private and Target.parse(host.removeprefix("*.")).is_internal:
        raise Invalid(f"{host} is not public. The admin can grant it with --private.")
    if egress_rules.has_ended(tx, scope):
        raise Conflict(f"{request.task or request.project} has ended.")
    rule = egress_rules.store(tx, actor, host, scope, private=request.private)
    _settle_covered(tx, actor)
    return _view(rule)


def revoke(tx: Tx, actor: Actor, name: RuleName) -> None:
    """Also forgets a denial, so that the host can be asked for again."""
    host, scope = egress.pattern(name.host), _scope(tx, actor, name)
    if not tx.remove(EgressRule, host=host, scope=scope):
        raise NotFound(f"No rule has {host} for {_whom(scope)}. `hiclaw egress list` shows all.")
    tx.log(actor, "egress.revoked", host, scope=scope)
    tx.signal("egress")


def listing(tx: Tx, actor: Actor) -> list[Json]:
    """Not for agents: it would tell one that was led astray where it can send things."""
    if not actor.account.is_person:
        raise Forbidden("Only people see the rules on hosts. Try the host, and a person is asked.")
    return [
        _view(rule)
        for rule in tx.find(EgressRule, order="host scope")
        if (rule.scope == ALWAYS or _rules_over(tx, actor, rule.scope))
        and not egress_rules.has_ended(tx, rule.scope)
    ]


def _scope(tx: Tx, actor: Actor, name: RuleName) -> str:
    given = {"task": name.task, "project": name.project, "agent": name.agent}
    scopes = [f"{kind}:{key}" for kind, key in given.items() if key is not None] or [ALWAYS]
    if len(scopes) > 1:
        raise Invalid("A rule is for one task, one project or one agent. Give only one.")
    _authorise(tx, actor, scopes[0])
    if scopes[0].startswith(("task:", "project:")) and not egress_rules.owner(tx, scopes[0]):
        raise NotFound(f"There is no {scopes[0].replace(':', ' ', 1)}.")
    return scopes[0]


def _rules_over(tx: Tx, actor: Actor, scope: str) -> bool:
    owner = egress_rules.owner(tx, scope)
    is_theirs = actor.account.is_person and owner is not None and owner.person == actor.name
    return is_theirs or access.is_admin(actor)


def _authorise(tx: Tx, actor: Actor, scope: str) -> None:
    if not _rules_over(tx, actor, scope):
        raise Forbidden(
            f"Only the admin can decide on hosts for {_whom(scope)}. Other people decide for "
            "their own tasks and projects."
        )


def _whom(scope: str) -> str:
    return scope.partition(":")[2] or phrase("everyone")


def _view(rule: EgressRule) -> Json:
    return {
        "host": rule.host,
        "scope": rule.scope,
        "allowed": not rule.config.get("denied"),
        "private": bool(rule.config.get("private")),
        "by": rule.author,
        "at": text.timestamp(rule.at),
    }


def wider_answers(tx: Tx, approval: Approval, decider: Account) -> str:
    task = tx.first(Task, id=approval.task or "")
    hints = ""
    if task and task.project:
        hints += phrase(
            " `/approve {approval} project` allows it for the whole project.", approval=approval.id
        )
    if decider.role == "admin" and approval.agent != SYSTEM:
        hints += phrase(
            " `/approve {approval} always` allows it for everyone, from now on.",
            approval=approval.id,
        )
    return hints


def answer(tx: Tx, actor: Actor, approval: Approval, approved: bool, note: str) -> str:
    """Carry out a decision that has just been recorded. Returns what came of it."""
    hosts = approval.arguments["hosts"]
    is_offer = approval.agent == SYSTEM
    scope = ALWAYS if is_offer else egress_rules.own_scope(approval.agent, approval.task)
    if approved and not is_offer:
        scope = _widened(tx, approval, note) or scope
        _authorise(tx, actor, scope)
    if approved or not is_offer:
        for host in hosts:
            egress_rules.store(tx, actor, host, scope, denied=not approved, private=is_offer)
    verb = term("approved" if approved else "denied")
    may = phrase("can reach") if approved else phrase("cannot reach")
    remark = "" if egress.reach_of(note) != "task" and ":" not in note else note
    outcome = (
        phrase(
            "{name} {verb} {approval}: {whom} {may} {hosts}. {remark}",
            name=actor.name,
            verb=verb,
            approval=approval.id,
            whom=_whom(scope),
            may=may,
            hosts=", ".join(map(text.code, hosts)),
            remark=remark,
        )
    ).strip()
    _conclude(tx, actor, approval, outcome, approved)
    _settle_covered(tx, actor)
    return outcome


def _widened(tx: Tx, approval: Approval, note: str) -> str | None:
    reach = egress.reach_of(note)
    if reach != "project":
        return ALWAYS if reach == "always" else None
    task = tx.first(Task, id=approval.task or "")
    if not task or not task.project:
        raise Invalid(f"{approval.id} does not come from a project. Leave out `project`.")
    return f"project:{task.project}"


def _settle_covered(tx: Tx, actor: Actor) -> None:
    """Nobody has to answer a request that a new rule allows."""
    for approval in tx.find(Approval, state="pending", action=egress.ACTION):
        if approval.agent != SYSTEM and egress_rules.is_covered(tx, approval):
            tx.change(approval, state="used", decided_by=actor.name)
            tx.log(actor, "approval.approved", approval.id, task=approval.task, by_rule=True)
            host = text.code(approval.arguments["hosts"][0])
            outcome = phrase(
                "{approval} is settled: {name} has allowed {host}.",
                approval=approval.id,
                name=actor.name,
                host=host,
            )
            _conclude(tx, actor, approval, outcome, True)


def _conclude(tx: Tx, actor: Actor, approval: Approval, outcome: Words, approved: bool) -> None:
    messages.notice(tx, approval.room, outcome)
    tell(tx, approval.conversation, approval.person, outcome, wakes=approved)
    task = tx.first(Task, id=approval.task or "", state="blocked")
    if task and not tx.first(Approval, task=task.id, state="pending"):
        # A Worker that could not go on without the host has ended its turn, and so is stuck.
        gave_up = approved and task.reason == "stuck"
        if gave_up or task.detail == HELD_DETAIL:
            transitions.unblock(tx, actor, task)


def tell(tx: Tx, conversation_id: str | None, person: str, news: str, *, wakes: bool) -> None:
    if conversation := tx.first(Conversation, id=conversation_id or ""):
        wakes = wakes and conversation.kind == "room"
        conversations.deliver(tx, conversation, f"[server] {news}", person, wakes=wakes)
