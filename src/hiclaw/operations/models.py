"""Which model each agent uses."""

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.records import Account, Conversation, Json, Setting, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import conversations, transitions


def provider(tx: Tx) -> Json | None:
    """The `name` of the default provider, and the default `model`."""
    setting = tx.first(Setting, name="provider")
    return (setting.value or None) if setting else None


def default_model(tx: Tx) -> str:
    return str((provider(tx) or {}).get("model", ""))


def model_of(tx: Tx, agent: Account) -> str:
    return agent.model_override or agent.model or default_model(tx)


def agents_of(tx: Tx, provider_name: str) -> list[str]:
    """Those whose model names this provider."""
    agents = tx.find(Account, role=("manager", "leader", "worker"))
    return [a.name for a in agents if (a.model_override or a.model).startswith(f"{provider_name}/")]


def switch(tx: Tx, actor: Actor, agent: Account, model: str) -> str:
    """`default` returns to the model of the agent's spec."""
    person = actor.account
    if not person.is_person or not access.covers(person, agent.name, agent.team):
        raise Forbidden(f"{actor.name} cannot change {agent.name}'s model.")
    if len(model) > 200 or len(model.split()) != 1:
        raise Invalid("A model's name is one word of at most 200 characters.")
    agent = tx.change(agent, model_override="" if model == "default" else model)
    tx.log(actor, "agent.model_switched", agent.name, model=model)
    try_again(tx, agent.name)
    return model_of(tx, agent)


def try_again(tx: Tx, agent: str = "") -> None:
    """Restart model calls under way, and resume."""
    tx.signal("model", agent)
    resume(tx, agent)


def resume(tx: Tx, agent: str = "") -> None:
    """Take up what a provider's error had stopped."""
    for task in tx.find(Task, state="blocked", reason="provider"):
        if agent in ("", task.assignee):
            transitions.unblock(tx, SERVER, task)
    for conversation in tx.find(Conversation, stalled=True, kind=("room", "review")):
        if agent in ("", conversation.agent):
            conversations.wake(tx, conversation)
