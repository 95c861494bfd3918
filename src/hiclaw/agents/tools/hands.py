"""A Worker's tools in its sandbox."""

from typing import Annotated

from pydantic import Field

from hiclaw.agents.tools.tool import Arguments, SandboxTool
from hiclaw.agents.workspace import Workspace
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.fields import Prose
from hiclaw.domain.text import storable

MAX_TEXT_BYTES = 8 << 20
MAX_READ_CHARS = 24_000


class Bash(Arguments):
    command: Prose
    timeout: Annotated[float, Field(gt=0, description="Seconds")] | None = None


class Read(Arguments):
    path: Prose
    offset: Annotated[int, Field(ge=0, description="First line, from 1")] = 1


class Write(Arguments):
    path: Prose
    content: str


class Edit(Arguments):
    path: Prose
    old: Annotated[str, Field(min_length=1)]
    new: str


@SandboxTool
async def bash(workspace: Workspace, args: Bash) -> str:
    """Run a command in a new shell, in your working directory. Neighbouring bash calls in one
    reply run at the same time, so join dependent commands with &&."""
    timeout = min(args.timeout or workspace.command_timeout, workspace.command_timeout)
    ran = await workspace.run(args.command, timeout)
    if ran.timed_out:
        return f"{ran.output}\n[killed after {timeout:g} seconds]".lstrip()
    if ran.status:
        return f"{ran.output}\n[exit status {ran.status}]".lstrip()
    return ran.output or "[no output]"


@SandboxTool
async def read(workspace: Workspace, args: Read) -> str:
    """Read a text file."""
    return page(await workspace.sandbox.read(workspace.resolve(args.path), MAX_TEXT_BYTES), args)


def page(content: bytes, args: Read) -> str:
    if b"\0" in content[:8000]:
        raise Invalid(f"{args.path} is not UTF-8 text. Use a program to look into it.")
    lines = storable(content.decode(errors="replace")).splitlines(keepends=True)
    first, shown = max(args.offset, 1), ""
    for number, line in enumerate(lines[first - 1 :], first):
        if shown and len(shown) + len(line) > MAX_READ_CHARS:
            return f"{shown}[{len(lines)} lines in all; go on with offset {number}]"
        shown += line if len(line) <= MAX_READ_CHARS else f"{line[:MAX_READ_CHARS]}[line cut]\n"
    if len(content) == MAX_TEXT_BYTES:
        shown += f"\n[only the first {MAX_TEXT_BYTES >> 20} MiB can be read this way]"
    return shown or f"[nothing here; the file has {len(lines)} lines]"


@SandboxTool
async def write(workspace: Workspace, args: Write) -> str:
    """Create or replace a file, and any folders above it."""
    content = args.content.encode()
    await workspace.sandbox.write(workspace.resolve(args.path), content)
    return f"Wrote {len(content)} bytes to {args.path}."


@SandboxTool
async def edit(workspace: Workspace, args: Edit) -> str:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    path = workspace.resolve(args.path)
    content = await workspace.sandbox.read(path, MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise TooLarge(f"edit takes files up to {MAX_TEXT_BYTES >> 20} MiB. Use a command.")
    old, new = args.old.encode(), args.new.encode()
    if (
        b"\r\n" in content
        and b"\r" not in old + new
        and content.count(b"\n") == content.count(b"\r\n")
    ):
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    if (count := content.count(old)) != 1:
        hint = "Add some of the text around it." if count else "Read the file and copy it exactly."
        raise Invalid(f"`old` occurs {count} times in {args.path}. {hint}")
    await workspace.sandbox.write(path, content.replace(old, new))
    return f"Edited {args.path}."
