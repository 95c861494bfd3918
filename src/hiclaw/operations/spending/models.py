"""Which model each agent uses."""

from collections.abc import Callable, Iterator

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Forbidden, Invalid, choices
from hiclaw.domain.gateway_records import ProviderEntry
from hiclaw.domain.records import Account, Conversation, Json, Setting, Task
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import transitions


def provider(tx: Tx) -> Json | None:
    """The `name` of the default provider, and the default `model`."""
    setting = tx.first(Setting, name="provider")
    return (setting.value or None) if setting else None


def default_model(tx: Tx) -> str:
    return str((provider(tx) or {}).get("model", ""))


def model_of(tx: Tx, agent: Account) -> str:
    return agent.model_override or agent.model or default_model(tx)


def notes_on(tx: Tx, spec: Json) -> Iterator[str]:
    name = spec.get("modelProvider")
    if name and not tx.count(ProviderEntry, name=name):
        known = choices(name, (entry.name for entry in tx.find(ProviderEntry)))
        yield (
            f"modelProvider: there is no provider {name!r}; add it with `hiclaw provider add`, "
            f"or name one of: {known}"
        )


def why_astray(tx: Tx, agent: Account, model: str) -> str | None:
    """Why `a/b` is no model of the default provider: `a` is the agent's missing provider."""
    spec = directory.spec_of(tx, agent)
    is_its_own = model.startswith(f"{spec.get('modelProvider', '')}/")
    return next(notes_on(tx, spec), None) if is_its_own else None


def agents_on(tx: Tx, is_meant: Callable[[str], bool]) -> list[str]:
    """Those whose model is one of those meant. That of the default is empty."""
    agents = tx.find(Account, role=("manager", "leader", "worker"))
    return [agent.name for agent in agents if is_meant(agent.model_override or agent.model)]


def switch(tx: Tx, actor: Actor, agent: Account, model: str) -> str:
    """`default` returns to the model of the agent's spec."""
    person = actor.account
    if not person.is_person or not access.covers(person, agent.name, agent.team):
        raise Forbidden(
            phrase("{name} cannot change {agent}'s model.", name=actor.name, agent=agent.name)
        )
    if len(model) > 200 or len(model.split()) != 1:
        raise Invalid(phrase("A model's name is one word of at most 200 characters."))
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
