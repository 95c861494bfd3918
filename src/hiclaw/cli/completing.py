"""Shell completion. The shell passes the words typed, and gets back `value<TAB>about` lines."""

import os
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer

from hiclaw.cli import output

TIMEOUT_SECONDS = 2
_SCRIPTS = {
    "bash": r"""
_hiclaw() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("${line%%$'\t'*}")
  done < <(hiclaw __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _hiclaw hiclaw
""",
    "zsh": r"""
#compdef hiclaw
_hiclaw() {
  local -a found
  found=(${(f)"$(hiclaw __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then
    found=("${(@)found/$'\t'/:}")
    _describe hiclaw found
  else
    _files
  fi
}
if [[ $funcstack[1] == _hiclaw ]]; then _hiclaw; else compdef _hiclaw hiclaw; fi
""",
    "fish": r"""
function __hiclaw
    set -l word (commandline -ct)
    hiclaw __complete (commandline -opc)[2..] "$word" 2>/dev/null
    or __fish_complete_path "$word"
end
complete -c hiclaw -f -a '(__hiclaw)'
""",
}
# What a shell would read as more than a word is never offered.
_WORD = re.compile(r"[\w.+@/-]+")
_BY_PARAMETER = {
    **dict.fromkeys(("task", "task_id", "depends_on", "result"), "tasks"),
    **dict.fromkeys(("assignee", "agent", "agents", "reviewer", "--for", "--from"), "workers"),
    "project": "projects",
    "project_id": "projects",
    "team": "teams",
    "person": "humans",
    "--room": "rooms",
    "repo": "repos",
    "decision_id": "approvals",
}
# What NAME is, by a word of the command.
_BY_COMMAND = {
    **{kind: f"{kind}s" for kind in ("worker", "team", "human", "manager", "schedule", "repo")},
    **{kind: f"{kind}s" for kind in ("provider", "service", "share", "runtime")},
    "mcp": "mcp-servers",
    "key": "workers",
    "reassign": "workers",
    "login": "humans",
}
Candidates = dict[str, str]


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(help="Your shell.")],
) -> None:
    """Print the script for tab completion, as in `source <(hiclaw completion bash)`."""
    output.say(_SCRIPTS[shell].strip())


def answer(root: Any, words: list[str]) -> int:
    found = candidates(root, words or [""])
    for value, about in found.items():
        output.say(f"{value}\t{output.one_line(about)[:70]}".rstrip())
    return 0 if found else 1


def candidates(root: Any, words: list[str]) -> Candidates:
    *before, typed = words
    command, path, given, awaited = root, [], [], None
    for word in before:
        if word == "=":  # bash splits --flag=value in three
            continue
        if awaited:
            if command is root:
                os.environ["HICLAW_DATA_DIR"] = word
            awaited = None
        elif word.startswith("-"):
            option = next((p for p in _options(command) if word in p.opts), None)
            awaited = option if option and not option.is_flag else None
        elif hasattr(command, "list_commands"):
            if not (command := command.get_command(None, word)):
                return {}
            path.append(word)
        else:
            given.append(word)
    if awaited:
        found = _values(awaited, path, given)
    elif typed.startswith("-"):
        options = _options(command)
        found = {flag: p.help or "" for p in options for flag in (*p.opts, *p.secondary_opts)}
        found["--help"] = "Explain this command."
    elif command is root:
        found = dict.fromkeys(root.list_commands(None), "")  # their help would load them all
    elif hasattr(command, "list_commands"):
        found = {name: sub.get_short_help_str(70) for name, sub in command.commands.items()}
    else:
        places = [p for p in command.params if p.param_type_name == "argument"]
        rest = places[len(given) :] or [p for p in places[-1:] if p.nargs == -1]
        found = _values(rest[0], path, given) if rest else {}
    return {v: about for v, about in found.items() if v.startswith(typed) and _WORD.fullmatch(v)}


def _options(command: Any) -> list[Any]:
    return [p for p in command.params if p.param_type_name == "option" and not p.hidden]


def _values(parameter: Any, path: list[str], given: list[str]) -> Candidates:
    from hiclaw.cli import views
    from hiclaw.cli.organisation import kinds

    if (described := parameter.type_descriptor).is_choice:
        return dict.fromkeys(map(str, described.choices), "")
    if parameter.metavar == "KIND":
        return dict.fromkeys(views.COLUMNS if path == ["get"] else kinds.RESOURCES, "")
    collection = _BY_PARAMETER.get(parameter.opts[0]) or _BY_PARAMETER.get(parameter.name)
    # The server's answer to a tab is a convenience: without it, nothing is offered.
    with suppress(Exception):
        if parameter.name in ("name", "names", "flag") and not {"create", "add"} & set(path):
            by_word = next((_BY_COMMAND[word] for word in path if word in _BY_COMMAND), None)
            by_kind = path in (["get"], ["delete"])
            collection = kinds.plural(given[0], list(views.COLUMNS)) if by_kind else by_word
        return _names(collection) if collection else {}
    return {}


def _names(collection: str) -> Candidates:
    from hiclaw.cli import rest

    page = rest.call("GET", [collection], timeout=TIMEOUT_SECONDS)
    items = next(value for value in page.values() if isinstance(value, list))
    return {
        str(item.get("name") or item["id"]): str(item.get("title") or item.get("summary") or "")
        for item in items
    }
