"""Running `hiclaw eval` with a scripted model."""

import json
import re
import subprocess
import sys

from hiclaw.demo.scripted_model import MODEL, call, together
from tests.support.server import PROVIDER_KEY, clean_environment

HICLAW_EVAL = (sys.executable, "-m", "hiclaw", "eval")


def environment(folder, model=None, **more):
    """Its temporary files go to `folder`/tmp, and its installation is `folder`/data."""
    (folder / "tmp").mkdir(exist_ok=True)
    env = clean_environment() | {"PIP_NO_INDEX": "1", "npm_config_offline": "true"}
    env |= {"HICLAW_DATA_DIR": str(folder / "data"), "TMPDIR": str(folder / "tmp")}
    if model:
        env |= {"HICLAW_OPENAI_BASE_URL": model.url, "HICLAW_DEFAULT_MODEL": MODEL}
        env |= {"HICLAW_LLM_API_KEY": PROVIDER_KEY}
    return env | more


def run_eval(env, *arguments):
    command = [*HICLAW_EVAL, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def result_of(env, *arguments):
    """That of the only run, with the command's `exit` code."""
    ran = run_eval(env, "-o", "json", "--timeout", "170", *arguments)
    assert ran.stdout, ran.stderr
    (result,) = json.loads(ran.stdout)["results"]
    return result | {"exit": ran.returncode}


def failed_checks(result):
    return [number for number, check in enumerate(result["checks"], 1) if not check["passed"]]


def cast(model, **scripts):
    model.scripts = scripts
    model.requests.clear()


def attached(asked):
    said = " ".join(str(message["content"]) for message in asked.messages[1:])
    return sorted(set(re.findall(r"room-files/[^\s,]+", said)))


def delegating(then=lambda asked: "NO_REPLY", **task):
    """A Manager that gives the job and its files to a new Worker, `ada`."""

    def script(asked):
        if asked.step:
            return "It is under way." if asked.results else then(asked)
        work = {"to": "ada", "title": "The job", "spec": "Do it.", "files": attached(asked)}
        return together(call("create_worker", name="ada"), call("delegate", **work | task))

    return script


def delivering(files=None, command="true", summary="Done."):
    """A Worker that writes these files, runs a command and hands in."""
    writes = [call("write", path=path, content=text) for path, text in (files or {}).items()]
    work = together(*writes, call("bash", command=command))
    return lambda asked: call("submit", summary=summary) if asked.results else work
