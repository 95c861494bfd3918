"""The text of documents. They come from anywhere, so they are parsed only in a sandbox."""

import asyncio
import io
import secrets
import shlex
import zipfile
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from hiclaw.domain.text import storable
from hiclaw.sandbox.sandboxes import Sandbox
from hiclaw.sandbox.stream import GuestError

MAX_DOCUMENT_BYTES = 100 << 20
MAX_CHARS = 2_000_000
READ_SECONDS = 120
KINDS = {kind: kind for kind in ("pdf", "docx", "xlsx", "pptx", "html")}
KINDS |= {"htm": "html", "xhtml": "html", "docm": "docx", "xlsm": "xlsx", "pptm": "pptx"}
_FOLDER = "/tmp/hiclaw-reader"
# All are plain Python, so they run on any image and need no package index.
_LIBRARIES = "pypdf openpyxl et_xmlfile markdownify bs4 soupsieve six typing_extensions"


class Extracted(BaseModel):
    parts: list[tuple[str, str]] = []  # each with a label such as "page 3"
    problem: str = ""

    @property
    def text(self) -> str:
        shown = [f"[{label}]\n{text}" if label else text for label, text in self.parts if text]
        return "\n\n".join(shown + [f"[Note: {self.problem}.]"] * bool(self.problem))


def kind_of(name: str) -> str | None:
    return KINDS.get(PurePosixPath(name).suffix[1:].lower())


def plain_text(content: bytes) -> Extracted:
    """In whichever encoding it was saved."""
    from charset_normalizer import from_bytes

    found = from_bytes(content).best()
    if found is None or (text := str(found)).count("\0") > 1 + len(text) // 100:
        return Extracted(problem="it is not text, PDF, HTML, or Word, Excel or PowerPoint XML")
    lines = storable(text[:MAX_CHARS]).removeprefix("\ufeff").splitlines()
    problem = f"only its first {MAX_CHARS:,} characters were read" * (len(text) > MAX_CHARS)
    return Extracted(parts=[("", "\n".join(lines))], problem=problem)


async def read_in(sandbox: Sandbox, kind: str, path: str, *details: str) -> Extracted:
    """A file that is in the sandbox already."""
    if (await sandbox.run(f"test -f {_FOLDER}/extract.py", "/", {}, READ_SECONDS)).status:
        await sandbox.write(f"{_FOLDER}.zip", await asyncio.to_thread(_program))
        await sandbox.run(f"python3 -m zipfile -e {_FOLDER}.zip {_FOLDER}", "/", {}, READ_SECONDS)
    target = f"{_FOLDER}/{secrets.token_hex(8)}.json"
    command = shlex.join(["python3", "-S", f"{_FOLDER}/extract.py", kind, path, target, *details])
    ran = await sandbox.run(f"rm -f {_FOLDER}/*.json; {command}", "/", {}, READ_SECONDS)
    if ran.timed_out:
        return Extracted(problem=f"reading it took over {READ_SECONDS} seconds")
    with suppress(GuestError, ValidationError):
        found = Extracted.model_validate_json(await sandbox.read(target, 16 * MAX_CHARS))
        parts = [(storable(label), storable(text)) for label, text in found.parts]
        return Extracted(parts=parts, problem=storable(found.problem))
    return Extracted(problem="the reader failed on it")


async def read(sandbox: Sandbox, kind: str, content: bytes, *details: str) -> Extracted:
    await sandbox.write("/tmp/document", content)
    return await read_in(sandbox, kind, "/tmp/document", *details)


@cache
def _program() -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for name in _LIBRARIES.split():
            spec = find_spec(name)
            assert spec and spec.origin
            file = Path(spec.origin)
            is_package = file.name == "__init__.py"
            for source in file.parent.rglob("*.py") if is_package else [file]:
                archive.write(source, source.relative_to(file.parents[is_package]))
        # Last, because its presence says that all is unpacked.
        archive.write(Path(__file__).with_name("extract.py"), "extract.py")
    return content.getvalue()
