"""The provider, and which model each agent uses."""

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.records import Account, Conversation, Json, Setting, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import conversations, switches, transitions


def provider(tx: Tx) -> Json | None:
    """Its address, default model and sealed key."""
    setting = tx.first(Setting, name="provider")
    return setting.value if setting else None


def set_provider(tx: Tx, actor: Actor, base_url: str, model: str, sealed_key: str) -> None:
    access.require_admin(actor, "set the model provider")
    switches.store(tx, "provider", {"baseUrl": base_url, "model": model, "sealedKey": sealed_key})
    tx.log(actor, "provider.set", base_url, model=model)
    try_again(tx)


def default_model(tx: Tx) -> str:
    return str((provider(tx) or {}).get("model", ""))


def model_of(tx: Tx, agent: Account) -> str:
    return agent.model_override or agent.model or default_model(tx)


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
    """Restart model calls under way, and take up what a provider's error had stopped."""
    tx.signal("model", agent)
    for task in tx.find(Task, state="blocked", reason="provider"):
        if agent in ("", task.assignee):
            transitions.unblock(tx, SERVER, task)
    for conversation in tx.find(Conversation, stalled=True, kind=("room", "review")):
        if agent in ("", conversation.agent):
            conversations.wake(tx, conversation)
