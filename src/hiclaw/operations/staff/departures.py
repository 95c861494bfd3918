"""What happens when an account or a Team goes, and when its name is used again."""

from hiclaw.domain import keys
from hiclaw.domain.access import SERVER
from hiclaw.domain.lifecycle import UNFINISHED
from hiclaw.domain.personal_records import ReadMark
from hiclaw.domain.records import (
    Account,
    Conversation,
    Credential,
    Project,
    Room,
    Schedule,
    Task,
)
from hiclaw.domain.skills import team_skills
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory, repeats
from hiclaw.operations.authority import credentials
from hiclaw.operations.library import packages, skill_installs
from hiclaw.operations.materials import audiences
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.messaging import rooms
from hiclaw.operations.network import egress_rules
from hiclaw.operations.notifying import channels
from hiclaw.operations.remembering import memory
from hiclaw.operations.repos import registry
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.spending import budget_rules
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import projects, steering


def remove_accounts(tx: Tx, accounts: list[Account]) -> None:
    # All go first, so that no task is handed back to someone who is leaving too.
    for account in accounts:
        tx.remove(Account, name=account.name)
        tx.remove(Credential, account=account.name)
        tx.remove(ReadMark, person=account.name)
        channels.forget(tx, account.name)
        mcp_grants.forget_account(tx, account.name)
        for owner in (memory, packages, skill_installs):
            owner.forget_account(tx, account)
        egress_rules.forget(tx, account.name)
        machine_status.forget(tx, account.name)
        audiences.forget(tx, account=account.name)
        registry.forget_name(tx, account.name)
        budget_rules.forget(tx, f"{'person' if account.is_person else 'agent'}:{account.name}")
        tx.log(SERVER, "account.removed", account.name)
    for account in accounts:
        if account.is_person:
            _pass_to_admin(tx, account)
    for account in accounts:
        steering.hand_back(tx, SERVER, account.name)
        conversations.withdraw_approvals(tx, agent=account.name)
        for conversation in tx.find(Conversation, agent=account.name, kind=("room", "review")):
            conversations.start_over(tx, conversation)
        if account.is_agent:
            files.empty(tx, keys.home(account))
    if accounts:
        rooms.remove_everywhere(tx, {account.name for account in accounts})


def remove_team(tx: Tx, name: str) -> None:
    for room in tx.find(Room, team=name, kind=("team", "direct")):
        rooms.close(tx, room)
    files.empty(tx, keys.team_folder(name))
    audiences.forget(tx, team=name)
    registry.forget_name(tx, name)
    skill_installs.forget_folder(tx, team_skills(name))
    budget_rules.forget(tx, f"team:{name}")


def disinherit(tx: Tx, name: str) -> None:
    """Rights to a task go by name, so a newcomer's name is taken off a predecessor's tasks."""
    if not tx.first(Room, id=(name, f"worker-{name}", f"dm-{name}")):
        return  # every account has left a room behind
    for field in ("assignee", "requester", "reviewer"):
        for task in tx.find(Task, order="", limit=None, **{field: name}):
            tx.change(task, guard=(), **{field: f"{name}.deleted"})
    repeats.forget_keys(tx, name)


def disinherit_team(tx: Tx, name: str) -> None:
    """Likewise for a new Team, once it has its members. Their own tasks stay the Team's."""
    if not tx.first(Room, id=rooms.team_room(name), team=None):
        return  # only a deleted Team leaves its room closed
    members = {agent.name for agent in tx.find(Account, team=name)}
    for task in tx.find(Task, order="", limit=None, team=name):
        if task.assignee not in members:
            tx.change(task, guard=(), team=None)
    for project in tx.find(Project, team=name):
        tx.change(project, team=f"{name}.deleted")
    projects.update_rooms(tx)


def _pass_to_admin(tx: Tx, person: Account) -> None:
    """The admin takes over what was being done for a deleted person; their schedules stop."""
    admin = directory.admin(tx)
    credentials.log_out_of_matrix(tx, person)
    conversations.withdraw_approvals(tx, person=person.name)
    for conversation in tx.find(Conversation, person=person.name):
        if conversation.kind == "room":
            conversations.silence(tx, conversation, f"{person.name} was deleted.")
        else:
            tx.change(conversation, person=admin.name)
    for task in tx.find(Task, person=person.name):
        requester = admin.name if task.requester == person.name else task.requester
        task = tx.change(task, person=admin.name, requester=requester)
        if task.report_room == person.room and task.state in UNFINISHED:
            tx.change(task, report_room=admin.room, origin=None)
    for project in tx.find(Project, person=person.name):
        tx.change(project, person=admin.name, report_room=admin.room, origin=None)
    for schedule in tx.find(Schedule, person=person.name):
        tx.change(schedule, person=admin.name, report_room=admin.room, next_at=None)
    rooms.close(tx, tx.one(Room, id=person.room))
