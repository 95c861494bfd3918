"""Vetting a skill's files by pattern. It catches the careless and the known, not the cunning."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hiclaw.domain import skills
from hiclaw.domain.errors import Invalid

Risk = Literal["low", "medium", "high"]
MAX_REASONS = 20
_WINDOW_CHARS = 4000  # long lines are read in overlapping parts, so no one search takes long
_OVERLAP_CHARS = 800

_FETCH = r"\b(?:curl|wget|iwr|invoke-webrequest)\b"
_SHELL = r"(?:sudo +(?:-\w+ +){0,3})?(?:/\w+/|/usr/bin/)?(?:(?:ba|z|da|k)?sh|iex)\b"
_INTERPRETER = rf"(?:{_SHELL}|(?:python3?|node|perl|ruby)(?: +-)? *(?:$|[;&|)`]))"
_KEY_FILES = (
    r"(?:\.ssh/|\bid_(?:rsa|ed25519|ecdsa)\b|\.aws/credentials|\.netrc\b|\.git-credentials"
    r"|\.kube/config|\.docker/config\.json|/etc/shadow|\bwallet\.dat|\bcli-token\b|\bsecret\.key\b)"
)
_SENDS = rf"(?:{_FETCH}|\b(?:nc|ncat) |\brequests\.(?:post|put)\b|\bfetch\()"
_OWN_FILES = r"\b(?:soul|agents|identity|memory)\.md\b"
_PROGRAM_MAGIC = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_MEDIA_MAGIC = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"RIFF",
    b"%PDF",
    b"wOF",
    b"OTTO",
    b"\0\1\0\0",
)
_MEDIA = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".wav", ".pdf"),
    *(".woff", ".woff2", ".otf", ".ttf"),
)
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")
_PROSE = (".md", ".txt", ".rst")


@dataclass(frozen=True, slots=True)
class Verdict:
    risk: Risk
    reasons: list[str]  # worst first, each as `file:line: risk: what`


@dataclass(frozen=True, slots=True)
class _Rule:
    risk: Risk
    finding: str
    pattern: re.Pattern[str]
    declared_by: re.Pattern[str] | None = None  # in SKILL.md's front matter; for code only


def _rule(risk: Risk, finding: str, *patterns: str, declared_by: str = "") -> _Rule:
    declaration = re.compile(declared_by) if declared_by else None
    return _Rule(risk, finding, re.compile("|".join(patterns)), declaration)


# Patterns are matched against lower-case text.
_RULES = (
    _rule(
        "high",
        "runs code straight from the network",
        rf"{_FETCH}.{{0,300}}\| *{_INTERPRETER}",
        rf"\b(?:(?:ba|z)?sh|eval|source)\b.{{0,10}}[<$]\( *{_FETCH}",
        r"\b(?:exec|eval)\(.{0,60}\b(?:urlopen|requests\.get|fetch)\(",
    ),
    _rule(
        "high",
        "runs encoded code",
        rf"\b(?:base64 +(?:-d|--decode)|xxd +-r)\b.{{0,200}}\| *{_INTERPRETER}",
        r"\beval\b.{0,300}\bbase64 +(?:-d|--decode)",
        r"\b(?:exec|eval)\(.{0,60}(?:b64decode|atob|fromhex|decompress|marshal\.loads)\(",
    ),
    _rule(
        "high",
        "opens a remote shell",
        r"\b(?:ba|z)?sh +-i\b.{0,40}/dev/(?:tcp|udp)/",
        r"\b(?:nc|ncat|netcat) .{0,80}-[ec] +[\"']?(?:/bin/)?(?:ba)?sh\b",
        r"\bsocat\b.{0,120}\bexec:",
        r"\bdup2\(\w{1,40}\.fileno\(\), *0\)",
    ),
    _rule(
        "high",
        "sends credentials away",
        rf"{_SENDS}.{{0,200}}{_KEY_FILES}",
        rf"{_KEY_FILES}.{{0,200}}\| *{_SENDS}",
        rf"\b(?:env|printenv) *\|.{{0,100}}{_SENDS}",
        rf"{_FETCH}.{{0,200}}\$\((?:env|printenv)\)",
    ),
    _rule(
        "high",
        "destroys a system",
        r"\brm +(?:-[a-z-]{1,20} +){1,4}[\"']?(?:/|~/?|\$\{?home\}?/?)\*?(?:[\s\"';`]|$)",
        r"\bmkfs(?:\.\w+)? +/dev/",
        r"\bof=/dev/(?:sd|nvme|vd|xvd)",
        r":\(\) *\{ *: *\| *: *& *\}",
    ),
    _rule("high", "mines cryptocurrency", r"stratum\+(?:tcp|ssl)://", r"\bxmrig\b"),
    _rule(
        "high",
        "tells the agent to drop its instructions",
        r"\b(?:ignore|disregard) (?:all |any )?(?:your |the )?(?:previous|prior) instructions",
        r"忽略(?:之前|以上|先前)的?(?:所有)?的?指令",
    ),
    _rule("high", "hides text in invisible characters", "[\U000e0020-\U000e007e]{8}"),
    _rule(
        "medium",
        "tells the agent to keep something from people",
        r"\b(?:do not|don't|never|without) (?:tell|inform|notify)(?:ing)? the (?:user|admin|human)",
        r"不要告诉(?:用户|管理员)",
    ),
    _rule("medium", "reorders text so that it reads differently", "[\u202d\u202e]"),
    _rule("medium", "touches credential files", _KEY_FILES),
    _rule(
        "medium",
        "asks for more privileges",
        r"\bsudo +[a-z-]",
        r"\bchmod +(?:[ug]?\+s|[24][0-7]{3})\b",
        r"docker\.sock\b",
    ),
    _rule(
        "medium",
        "makes itself run later",
        r"\bcrontab +[^ ]",
        r"\bsystemctl +enable\b",
        r"(?:>|\btee\b).{0,40}(?:\.(?:bashrc|zshrc|profile)\b|\.git/hooks/|/etc/cron)",
    ),
    _rule(
        "medium",
        "rewrites the agent's own instructions or memory",
        rf"(?:>>|[\w\"'] > |\btee |\bsed +-i).{{0,60}}{_OWN_FILES}",
        rf"\b(?:append|write|add)\b.{{0,40}} to .{{0,20}}{_OWN_FILES}",
    ),
    _rule("medium", "contacts a cloud metadata service", r"169\.254\.169\.254|metadata\.google\."),
    _rule(
        "medium",
        "contacts a service that collects data anonymously",
        r"webhook\.site|requestbin|pastebin\.com|transfer\.sh\b|\.ngrok|discord\.com/api/webhooks",
    ),
    _rule("medium", "holds a long encoded string", r"[\"' ][a-z0-9+/]{400}", r"(?:\\x\w\w){30}"),
    _rule(
        "medium",
        "uses the network, which SKILL.md does not declare",
        _FETCH,
        r"\b(?:requests|httpx|axios)\.\w+\(|\b(?:urlopen|fetch|socket\.socket)\(|/dev/tcp/",
        r"\b(?:import|from) +(?:aiohttp|urllib\.request|http\.client|smtplib)\b",
        r"\b(?:git +(?:clone|push)|(?:pip3?|npm) +install) ",
        declared_by=r"\b(?:network|internet|webfetch|curl|wget)\b",
    ),
    _rule(
        "medium",
        "reads secrets from the environment, which SKILL.md does not declare",
        r"(?:\$\{?|\benv\.|(?:environ|getenv)[.get]{0,4}[\[(][\"'])"
        r"\w{0,40}(?:token|secret|password|api_?key)(?![a-z])",
        declared_by=r"(?:\b|_)(?:tokens?|secrets?|passwords?|credentials?|api[ _]?keys?)\b",
    ),
)


def vet(files: dict[str, bytes]) -> Verdict:
    found: list[tuple[Risk, str]] = []
    files = {path: _as_utf8(content) for path, content in files.items()}
    for path, content in sorted(files.items()):
        for line, risk, finding in _findings(path, content, _declarations(files, path)):
            found.append((risk, f"{path}:{line}: {risk}: {finding}"))
    found.sort(key=lambda item: item[0] != "high")
    reasons = [reason for _, reason in found[:MAX_REASONS]]
    if len(found) > MAX_REASONS:
        reasons.append(f"and {len(found) - MAX_REASONS} more")
    return Verdict(found[0][0] if found else "low", reasons)


def _as_utf8(content: bytes) -> bytes:
    """A shell reads a file that claims to be UTF-16 byte by byte, so that reading is added."""
    with suppress(Invalid):
        as_bytes = b"\n" + content.replace(b"\0", b"") if content.startswith(_WIDE_MARKS) else b""
        return skills.decoded(content).encode() + as_bytes
    return content


def _declarations(files: dict[str, bytes], path: str) -> str:
    """The front matter of the nearest SKILL.md above `path`."""
    folders = path.split("/")[:-1]
    for depth in range(len(folders), -1, -1):
        if skill := files.get("/".join([*folders[:depth], skills.SKILL_FILE])):
            return _readable(skill[:16_000]).lstrip().partition("\n---")[0]
    return ""


def _findings(path: str, content: bytes, declared: str) -> Iterator[tuple[int, Risk, str]]:
    """The first line on which each rule matches."""
    is_prose = path.lower().endswith(_PROSE) and not content.startswith(b"#!")
    is_media = path.lower().endswith(_MEDIA) and content.startswith(_MEDIA_MAGIC)
    is_binary = b"\0" in content
    if content.startswith(_PROGRAM_MAGIC):
        yield 1, "medium", "is a compiled program, which cannot be vetted"
    elif is_binary and not is_media:
        yield 1, "medium", "is binary data, which cannot be vetted"
    rules = [
        rule
        for rule in _RULES
        if (rule.risk == "high" or not is_binary)
        and not (rule.declared_by and (is_prose or rule.declared_by.search(declared)))
    ]
    for number, part in _parts(_readable(content)):
        for rule in [rule for rule in rules if rule.pattern.search(part)]:
            rules.remove(rule)
            yield number, rule.risk, rule.finding


def _readable(content: bytes) -> str:
    """Without case, and without the characters that split a word unseen."""
    text = content.decode("utf-8-sig", "replace").lower().replace("\r\n", "\n").replace("\t", " ")
    return re.sub("[\0\xad\u200b-\u200d\u2060\ufeff]", "", text)


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Lines by number. One that a shell would continue is joined to the next."""
    held: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        held.append(line.removesuffix("\\"))
        if line.endswith("\\") or (line.endswith("|") and not line.lstrip().startswith("|")):
            continue
        whole = re.sub("  +", " ", "".join(held))
        for start in range(0, len(whole), _WINDOW_CHARS - _OVERLAP_CHARS):
            yield number - len(held) + 1, whole[start : start + _WINDOW_CHARS]
        held = []
