"""The SKILL.md format, and the folders of the store that hold skills."""

import codecs
import re
from dataclasses import dataclass

import yaml

from hiclaw.domain import keys, text
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Account, Json

SKILL_FILE = "SKILL.md"
SHARED_SKILLS = "shared/skills/"
# An agent has one of these only if its `skills` names it.
ASSIGNED_SKILLS = "manager/worker-skills/"
MAX_SKILL_BYTES = 200_000
MAX_FRONT_MATTER_CHARS = 8_000
MAX_DESCRIPTION_CHARS = 1024
NAME_RULE = "up to 64 letters, digits or hyphens"

_NAME = re.compile(r"[^\W_][\w.-]{0,63}")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.M)
_PLAIN_VALUE = re.compile(r"^(?!name:)([\w-]+):[ \t]+([^\s\"'|>\[{#].*)$", re.M)
_SCRIPT = re.compile(r"(?!shared/(?:tasks|projects)/).*[/-]skills/[^/]+/scripts/")
_TOOL = re.compile(r"[^\s,(]+(?:\([^)]*\))?")
_MARKED = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    body: str
    assign_when: str = ""
    allowed_tools: tuple[str, ...] = ()


def agent_skills(agent: Account) -> str:
    return f"{keys.home(agent)}skills/"


def team_skills(team: str) -> str:
    return f"teams/{team}/skills/"


def runtime_skills(runtime: str) -> str:
    return f"shared/runtimes/{runtime}/skills/"


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def is_script(key: str) -> bool:
    """Such a file is executable in sandboxes, since uploads and ZIP files lose the mode."""
    return "/scripts/" in key and bool(_SCRIPT.match(key))


def parse_skill(content: bytes) -> Skill:
    if len(content) > MAX_SKILL_BYTES:
        raise Invalid(f"{SKILL_FILE} is over {MAX_SKILL_BYTES:,} bytes. Move parts to references/.")
    markdown = decoded(content).lstrip()
    found = _FRONT_MATTER.match(markdown)
    if found is None:
        raise Invalid(f"{SKILL_FILE} must start with `name` and `description` between `---` lines.")
    fields = _fields(found[1])
    name, description = _line(fields, "name"), _line(fields, "description")
    if not name or not description:
        raise Invalid(f"{SKILL_FILE} has no `{'description' if name else 'name'}`.")
    if not is_name(name):
        raise Invalid(f"The name {name[:80]!r} must be {NAME_RULE}.")
    tools = fields.get("allowed-tools") or fields.get("allowed_tools") or ""
    listed = tools if isinstance(tools, list) else [tools]
    return Skill(
        name,
        description,
        markdown[found.end() :].strip(),
        _line(fields, "assign_when") or _line(fields, "assign-when"),
        tuple(_TOOL.findall(text.storable(" ".join(t for t in listed if isinstance(t, str))))),
    )


def decoded(content: bytes) -> str:
    """UTF-8, or the UTF-16 of Windows editors, with any line ends."""
    encoding = next((name for marks, name in _MARKED if content.startswith(marks)), "utf-8-sig")
    try:
        markdown = content.decode(encoding)
    except UnicodeDecodeError:
        markdown = "\0"
    if "\0" in markdown:
        raise Invalid("The file is not UTF-8 text. Save it as UTF-8.")
    return re.sub(r"\r+\n|\r", "\n", markdown)


def _fields(front_matter: str) -> Json:
    if len(front_matter) > MAX_FRONT_MATTER_CHARS:
        raise Invalid(f"The front matter is over {MAX_FRONT_MATTER_CHARS:,} characters.")
    # People leave a colon or a # in a description unquoted, which YAML would refuse or cut.
    quoted = _PLAIN_VALUE.sub(r"\1: >-\n \2", front_matter)
    try:
        # This loader reads every value as text, so `name: 007` and `name: no` stay as written.
        fields = yaml.load(quoted, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or "it is not YAML"
        raise Invalid(f"The front matter of {SKILL_FILE} cannot be read: {problem}.") from None
    if not isinstance(fields, dict):
        raise Invalid(f"The front matter of {SKILL_FILE} must be `field: value` lines.")
    return fields


def _line(fields: Json, name: str) -> str:
    value = fields.get(name, "")
    if not isinstance(value, str):
        raise Invalid(f"`{name}` in {SKILL_FILE} must be text. Put it in quotes.")
    return text.one_line(text.storable(value), MAX_DESCRIPTION_CHARS)
