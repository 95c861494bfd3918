"""Worker packages, as tidy tools and as desktop archivers write them."""

import io
import json
import zipfile

from tests.support.registries import skill_md

DIGEST = {
    "name": "Daily digest",
    "schedule": {"kind": "cron", "expr": "0 9 * * *", "tz": "Asia/Shanghai"},
    "payload": {"kind": "agentTurn", "message": "Sum up the news."},
}
FILES = {
    "manifest.json": json.dumps({"version": "1.0", "worker": {"suggested_name": "scribe"}}),
    "config/SOUL.md": "# Scribe\n\nYou write minutes. 简洁。\n",
    "config/AGENTS.md": "Number every decision.\n",
    "config/MEMORY.md": "Starting notes.\n",
    "config/参考资料.md": "术语\n",
    "skills/minutes/SKILL.md": skill_md("minutes"),
    "skills/minutes/scripts/count.sh": "#!/bin/sh\nwc -w\n",
    "crons/jobs.json": json.dumps({"version": 1, "jobs": [DIGEST]}),
}


class _Unflagged(zipfile.ZipInfo):
    """An entry whose name is in some encoding, without the flag that says UTF-8."""

    encoding = "utf-8"

    def _encodeFilenameFlags(self):
        return self.filename.encode(self.encoding), self.flag_bits


def archive(files, encoding=None):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as writer:
        for entry, content in files.items():
            if encoding:
                entry = _Unflagged(entry)
                entry.encoding = encoding
            writer.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def by_finder(files):
    litter = {"__MACOSX/我的/._SOUL.md": b"\0\5", "我的/.DS_Store": b"\0", "我的/": b""}
    return archive(litter | {f"我的/{path}": text for path, text in files.items()}, "utf-8")


def by_explorer(files):
    saved = {
        f"新建文件夹/{path}".replace("/", "\\"): "\ufeff" + text.replace("\n", "\r\n")
        for path, text in files.items()
    }
    return archive(saved | {"新建文件夹\\Thumbs.db": b"\0"}, "gbk")
