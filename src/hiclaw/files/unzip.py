"""ZIP archives that anyone may have made, in memory and within stated limits."""

import io
import re
import stat
import struct
import unicodedata
import zipfile
import zlib
from contextlib import suppress
from itertools import pairwise

from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid, TooLarge

MAX_ARCHIVE_BYTES = 32 << 20
MAX_UNPACKED_BYTES = 64 << 20
MAX_ENTRIES = 5000
MAX_RATIO = 200
_SMALL_BYTES = 1 << 20  # up to here any ratio is harmless
_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_ENTRY_SIGNATURE = b"PK\x01\x02"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, ValueError, OverflowError, NotImplementedError),
)


def read_archive(content: bytes) -> dict[str, tuple[bytes, bool]]:
    """Each file's content and whether it is executable, by path. A wrapping folder is kept."""
    if len(content) > MAX_ARCHIVE_BYTES:
        raise TooLarge(f"An archive has at most {MAX_ARCHIVE_BYTES >> 20} MiB.")
    # Opening one reads its whole directory, so a huge directory is refused unread.
    if content.count(_ENTRY_SIGNATURE) > 10 * MAX_ENTRIES:
        raise _too_many()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = _files(archive.infolist())
            _require_modest(sum(entry.file_size for entry in entries.values()), len(content))
            return {
                path: (_content(archive, entry), bool(_mode(entry) & stat.S_IXUSR))
                for path, entry in entries.items()
            }
    except _DAMAGE as error:
        raise Invalid(f"This is not a readable ZIP archive: {str(error)[:200]}") from None


def write_archive(entries: dict[str, tuple[bytes, bool]]) -> bytes:
    """The same entries give the same bytes."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for path, (content, executable) in sorted(entries.items()):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    read_archive(output.getvalue())  # what could not be read again is refused now
    return output.getvalue()


def _files(entries: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    if len(entries) > MAX_ENTRIES:
        raise _too_many()
    files: dict[str, zipfile.ZipInfo] = {}
    for entry in entries:
        name = unicodedata.normalize("NFC", _name(entry)).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or re.match(r"/|[A-Za-z]:", name):
            raise Invalid(f"The archive's entry {name[:200]!r} leads outside its folder.")
        if name.endswith("/") or any(p in _LITTER or p.startswith("._") for p in parts):
            continue
        path = keys.checked("/".join(parts))
        if stat.S_IFMT(_mode(entry)) not in (0, stat.S_IFREG):
            raise Invalid(f"The archive's entry {path!r} is a link or a device, not a file.")
        if entry.flag_bits & _ENCRYPTED:
            raise Invalid("The archive is encrypted. Make it again without a password.")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(f"The archive's entry {path!r} must be stored or deflated.")
        if files.setdefault(path, entry) is not entry:
            raise Invalid(f"The archive holds {path!r} twice.")
    for path, following in pairwise(sorted(f"{path}/" for path in files)):
        if following.startswith(path):
            raise Invalid(f"The archive holds {path[:-1]!r} as both a file and a folder.")
    return files


def _name(entry: zipfile.ZipInfo) -> str:
    """Finder writes UTF-8 without saying so, and Explorer writes the system's code page."""
    if not entry.flag_bits & _UTF8_NAME:
        for encoding in ("utf-8", "gbk"):
            with suppress(UnicodeError):
                return entry.orig_filename.encode("cp437").decode(encoding)
    return entry.orig_filename


def _mode(entry: zipfile.ZipInfo) -> int:
    return entry.external_attr >> 16


def _content(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Never inflates more than the entry declares. One that lied then fails its checksum."""
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _require_modest(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise TooLarge(f"An archive unpacks to at most {MAX_UNPACKED_BYTES >> 20} MiB.")
    if unpacked > max(_SMALL_BYTES, MAX_RATIO * packed):
        raise TooLarge(f"An archive unpacks to at most {MAX_RATIO} times its own size.")


def _too_many() -> TooLarge:
    return TooLarge(f"An archive has at most {MAX_ENTRIES} entries.")
