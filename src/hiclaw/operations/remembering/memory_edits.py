"""What an agent writes about itself: notes, its prompt files and its own skills."""

import re

from hiclaw.domain import keys, memory, skills, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, Invalid, TooLarge
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import File
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skill_versions
from hiclaw.operations.remembering import memory_views
from hiclaw.operations.storage import file_rights, files

MAX_NOTE_CHARS = 2000
MAX_INSTRUCTION_BYTES = 100_000
_NOTE_FILE = re.compile(r"MEMORY\.md|memory/[^/]+\.md")
_SKILL_FILE = re.compile(r"skills/([^/]+)/(.+)")


def remember(tx: Tx, actor: Actor, note: str, lasting: bool) -> File:
    """Add a line to MEMORY.md or to today's notes: in private, to that person's."""
    if len(note) > MAX_NOTE_CHARS:
        raise TooLarge(f"A note has at most {MAX_NOTE_CHARS} characters.")
    folder, now = memory_views.of_agent(tx, actor).folder, memory_views.local_time(tx, tx.now)
    note = text.one_line(note, MAX_NOTE_CHARS)
    if not lasting:
        key, line = memory.daily_key(folder, now.date()), f"{now:%H:%M} for {actor.person.name}"
        return _edit(tx, actor, key, "", f"- {line}: {note}")
    if refused := memory.why_protected(actor, folder + memory.LASTING):
        raise Forbidden(f"{refused} Leave out `lasting` to put it in today's notes.")
    return _edit(tx, actor, folder + memory.LASTING, "", f"- {note}")


def edit_own(tx: Tx, actor: Actor, path: str, old: str, new: str, shared: bool = False) -> File:
    """Replace `old`, or without it append. With `shared`, a note file is the one everyone gets."""
    home, folder = keys.home(actor.account), memory_views.of_agent(tx, actor).folder
    shared |= path.startswith(home)
    path = keys.checked(path.removeprefix(folder).removeprefix(home))
    is_note, in_skill = _NOTE_FILE.fullmatch(path), _SKILL_FILE.fullmatch(path)
    if not (is_note or in_skill or path in memory.PROMPT_FILES):
        names = ", ".join([*memory.PROMPT_FILES, memory.LASTING])
        raise Invalid(f"You can edit {names}, memory/<day>.md and skills/<name>/<file>.")
    key = (folder if is_note and not shared else home) + path
    if refused := memory.why_protected(actor, key):
        raise Forbidden(refused)
    if key.startswith(home) and not memory.may_instruct(actor):
        raise Forbidden("Shared notes are rewritten only for the admin. Use `remember` to add one.")
    if key.startswith(home):
        file_rights.require(tx, actor, key, "write")
    installed = in_skill and skill_versions.newest(tx, f"{home}skills/", in_skill[1])
    if installed and installed.files:
        raise Forbidden(f"{installed.name} was installed. Write your own under another name.")
    return _edit(tx, actor, key, old, new, is_note=bool(is_note))


def _edit(tx: Tx, actor: Actor, key: str, old: str, new: str, is_note: bool = True) -> File:
    """On bytes, so that whatever else a person's editor saved stays as it is."""
    most = memory.MAX_NOTE_FILE_BYTES if is_note else MAX_INSTRUCTION_BYTES
    last = files.latest(tx, key)
    before = tx.bodies.read(last.hash, most + 1) if last and last.hash else b""
    content = _changed(before, text.storable(old).encode(), text.storable(new).encode(), key)
    if max(len(before), len(content)) > most:
        raise TooLarge(f"{key} can be edited this way only up to {most} bytes.")
    if key.endswith("/SKILL.md"):
        skills.parse_skill(content)
    stored = tx.bodies.put(content)
    executable = bool(last and last.executable)
    file = files.write(tx, actor.name, Change(key, 0, stored.hash, stored.size, executable))
    tx.log(actor, "file.written", key, room=actor.room, version=file.version)
    return file


def _changed(content: bytes, old: bytes, new: bytes, key: str) -> bytes:
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    old, new = (part.replace(b"\r\n", b"\n").replace(b"\n", ending) for part in (old, new))
    if old:
        if (count := content.count(old)) != 1:
            raise Invalid(f"`old` occurs {count} times in {key}, and must occur once.")
        return content.replace(old, new)
    if not new.strip():
        raise Invalid("There is nothing to add: `new` is empty.")
    if content and not content.endswith(b"\n"):
        content += ending
    return content + new.removesuffix(ending) + ending
