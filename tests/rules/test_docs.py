"""The manual agrees with the code, and with itself."""

import re
import shlex
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from docs import generator
from docs.generator.commands import ROOT as COMMAND
from hiclaw import variables

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# The small command of a sandbox, which has a grammar of its own.
OTHER_COMMANDS = re.compile(r"hiclaw (api |get tasks \[ID\]|fs ls \[PREFIX\])")


@cache
def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


@cache
def anchors(page):
    """As GitHub makes them."""
    found, every = [], tokens(page)
    for heading in (every[n + 1] for n, token in enumerate(every) if token.type == "heading_open"):
        words = "".join(child.content for child in heading.children).lower()
        found.append(re.sub(r"[^\w\- ]", "", words).replace(" ", "-"))
    return found


def links(page):
    for token in tokens(page):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and not re.match(r"\w+:", target):
            path, _, anchor = MarkdownIt().normalizeLinkText(target).partition("#")
            yield ((page.parent / path).resolve() if path else page), anchor


def command_lines(page):
    """The words after each `hiclaw`, and whether they are to be typed as they stand."""
    for token in tokens(page):
        typed = token.type == "fence" and token.info == "sh"
        text = token.content.replace("\\\n", " ") if typed or token.type == "code_inline" else ""
        for line in text.splitlines():
            if "hiclaw " in line and not OTHER_COMMANDS.match(line):
                yield from ((words, typed) for words in _after_hiclaw(line))


def _after_hiclaw(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word == "--" or (not word.strip("();<>|&") and word):
            commands.append([])
        elif commands[-1] or not re.match(r"\w+=", word):
            commands[-1].append(word)
    return [words[1:] for words in commands if words[:1] == ["hiclaw"] and words[1:]]


def fault_in(words, typed):
    """In running text, a command may lack its arguments and a flag its value."""
    command, arguments, given, words = COMMAND, [], set(), list(words)
    while words:
        word = words.pop(0) if typed else words.pop(0).strip("[]")
        flags = {flag: p for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        if word in ("--help", "..."):
            return None
        if re.match(r"--?[a-z]", word):
            if not (option := flags.get(word.partition("=")[0])):
                return f"no option {word}"
            given.add(option.name)
            if not option.is_flag and "=" not in word:
                if typed and not words:
                    return f"no value for {word}"
                words = words[1:]
        elif not hasattr(command, "list_commands"):
            arguments.append(word)
        elif not (command := command.get_command(None, word)):
            return f"no command {word}"
    places = [p for p in command.params if p.param_type_name == "argument"]
    if len(arguments) > len(places) and all(p.nargs == 1 for p in places):
        return "too many arguments"
    given |= {place.name for place in places[: len(arguments)]}
    lacking = [p.name for p in command.params if p.required and p.name not in given]
    return f"no {lacking[0]}" if typed and lacking else None


def test_the_reference_is_that_of_the_code():
    assert not [page.name for page in generator.outdated()], "run scripts/reference"


def test_every_link_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_a_readme_leads_to_every_page(readme):
    linked = {ROOT / readme, *(target for target, _ in links(ROOT / readme))}
    assert not [page.name for page in PAGES if page not in linked]


def test_the_pages_that_messages_name_exist():
    naming = [ROOT / "compose.yaml", ROOT / "Dockerfile", *ROOT.glob("charts/**/*.yaml")]
    naming += ROOT.glob("src/**/*.py")
    named = {
        name for file in naming for name in re.findall(r"See (docs/\S+?\.md)", file.read_text())
    }
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


def test_every_command_line_parses():
    lines = [
        (page, *line) for page in PAGES if page.stem != "CHANGELOG" for line in command_lines(page)
    ]
    assert len(lines) > 200
    faults = [(page.name, words, fault_in(words, typed)) for page, words, typed in lines]
    assert not [fault for fault in faults if fault[2]]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("A=b hiclaw task creat", "no command creat"),
        ("X=$(hiclaw task list --json | jq .)", "no option --json"),
        ("kubectl exec pod -- hiclaw task get a b", "too many arguments"),
        ("hiclaw service publish T --port 80 # --command", "no command"),
        ("hiclaw up --port", "no value for --port"),
    ],
)
def test_a_wrong_command_line_is_found(line, fault):
    assert [fault_in(words, True) for words in _after_hiclaw(line)] == [fault]


def test_every_script_test_and_module_that_is_to_be_run_exists():
    text = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    paths = re.findall(r"(?<![\w/])(?:tests/[\w/]+(?:\.py)?|scripts/[\w-]+(?=[`\s]))", text)
    modules = re.findall(r"python -m ((?:tests|bench)[\w.]*\w)", text)
    paths += [module.replace(".", "/") for module in modules]
    assert not {p for p in paths if not ((ROOT / p).exists() or (ROOT / f"{p}.py").exists())}


def test_every_variable_exists():
    text = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(r"\bHICLAW_([A-Z0-9_]*[A-Z0-9])\b", text))
    assert not named - variables.known()
