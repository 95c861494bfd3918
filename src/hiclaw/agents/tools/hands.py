"""A Worker's tools in its sandbox."""

from typing import Annotated

from pydantic import Field

from hiclaw.agents import images
from hiclaw.agents.tools.tool import Arguments, Bench, SandboxTool, Seen
from hiclaw.agents.window import MAX_OUTPUT_BYTES, NO_VISION, cut
from hiclaw.agents.workspace import Workspace
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.fields import Prose
from hiclaw.domain.text import storable
from hiclaw.domain.transcript import Image
from hiclaw.files.bulky import one_at_a_time
from hiclaw.files.store import digest
from hiclaw.sandbox.stream import GuestError

MAX_TEXT_BYTES = 8 << 20
OUTPUT_FOLDER = "/tmp/hiclaw-output"  # in the sandbox, outside every stored folder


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
async def bash(workspace: Bench, args: Bash) -> str:
    """Run a command in a new shell, in your working directory. Bash calls that follow each
    other in one reply run at the same time, so join dependent commands with &&."""
    timeout = min(args.timeout or workspace.command_timeout, workspace.command_timeout)
    path = output_path(args.command)
    ran = await workspace.run(args.command, timeout, path)
    output = await within_window(workspace, ran.output, path, ran.spilled)
    if ran.timed_out:
        return f"{output}\n[killed after {timeout:g} seconds]".lstrip()
    if ran.status:
        return f"{output}\n[exit status {ran.status}]".lstrip()
    return output or "[no output]"


def output_path(source: str) -> str:
    """The same for the same call, so that a call that is repeated is seen to be."""
    return f"{OUTPUT_FOLDER}/{digest(source.encode())[:12]}.txt"


async def within_window(workspace: Bench, output: str, path: str, saved: bool = False) -> str:
    """Large output goes to a file, and the model gets its start, its end and the path."""
    most, content = workspace.window.output_bytes, output.encode()
    if len(content) <= most and not saved:
        return output
    try:
        if not saved:
            await workspace.sandbox.write(path, content)
    except GuestError:
        return cut(output, most)
    return cut(output, min(most, len(content) - 1), f"; see {path}")


@SandboxTool
async def read(workspace: Bench, args: Read) -> str | Seen:
    """Read a text file, or look at an image."""
    path = workspace.resolve(args.path)
    content = await workspace.sandbox.read(path, MAX_TEXT_BYTES)
    if not images.is_image(content):
        return page(content, args, workspace.window.output_bytes)
    if not workspace.window.vision:
        return f"{args.path} is an image. {NO_VISION}"
    if len(content) == MAX_TEXT_BYTES:
        content = await workspace.sandbox.read(path, images.MAX_FILE_BYTES + 1)
    scaled = await one_at_a_time(images.scaled, content)
    image = Image(hash=await workspace.keep(scaled.content), media_type=scaled.media_type)
    return Seen(f"{args.path} is {scaled.about}.", image)


def page(content: bytes, args: Read, most: int = MAX_OUTPUT_BYTES) -> str:
    if b"\0" in content[:8000]:
        raise Invalid(f"{args.path} is not UTF-8 text. Use a program to look into it.")
    lines = storable(content.decode(errors="replace")).splitlines(keepends=True)
    first, shown, used = max(args.offset, 1), "", 0
    for number, line in enumerate(lines[first - 1 :], first):
        raw = line.encode()
        used += len(raw)
        if shown and used > most:
            return f"{shown}[{len(lines)} lines in all; go on with offset {number}]"
        shown += line if used <= most else f"{raw[:most].decode(errors='ignore')}[line cut]\n"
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
