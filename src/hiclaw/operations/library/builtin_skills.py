"""The skills that ship with HiClaw, and the names that manifests may still use."""

from functools import cache
from importlib.resources import files as package_files

from hiclaw.domain.skills import SKILL_FILE, Skill, parse_skill

_SHARED_BY_ROLES = "everyone"
# Why each of these has no text of its own.
RETIRED = {
    "task-coordination": "is part of task-management",
    "worker-model-switch": "is part of model-switch",
    "matrix-server-management": "is part of channel-management and human-management",
    "team-task-coordination": "is part of team-task-management",
    "task-progress": "is not needed: the server reports progress",
    "project-participation": "is not needed: the server runs a project's plan",
}


@cache
def of_role(role: str) -> dict[str, Skill]:
    """Those with `assign_when` are only for agents whose `skills` names them."""
    return _in_folder(role) | _in_folder(_SHARED_BY_ROLES)


def _in_folder(name: str) -> dict[str, Skill]:
    folder = package_files("hiclaw.builtin").joinpath("skills").joinpath(name)
    return {
        entry.name: parse_skill(entry.joinpath(SKILL_FILE).read_bytes())
        for entry in sorted(folder.iterdir(), key=lambda entry: entry.name)
        if entry.is_dir()
    }
