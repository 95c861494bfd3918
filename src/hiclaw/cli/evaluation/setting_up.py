"""Preparing a throwaway server: its model, its caps, and what the person already has."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from hiclaw.cli.evaluation.jobs import Job
from hiclaw.cli.evaluation.stage import Stage
from hiclaw.cli.failures import Failure

REPO = "repo"


@dataclass(frozen=True, slots=True)
class Caps:
    """For each run of each job."""

    tokens: int
    usd: float
    seconds: float


async def choose_model(stage: Stage, model: str | None, caps: Caps) -> tuple[str, bool]:
    """Returns its name, and whether it has a price. A dollar limit would refuse one without."""
    if not (await stage.get("models"))["default"]:
        raise Failure(
            "No model is set. Run `hiclaw setup`, or set HICLAW_OPENAI_BASE_URL, "
            "HICLAW_LLM_API_KEY and HICLAW_DEFAULT_MODEL."
        )
    if model:
        await stage.send("PUT", "models/default", json={"model": model})
    listed = await stage.get("models")
    chosen = next(entry for entry in listed["models"] if entry["name"] == listed["default"])
    is_priced = all(target["price"] for target in chosen["targets"])
    budget = {"tokens": caps.tokens, "usd": caps.usd if is_priced else None}
    await stage.send("PUT", "budgets/system", json=budget)
    return chosen["name"], is_priced


async def furnish(stage: Stage, job: Job) -> None:
    await store_knowledge(stage, job, "knowledge")
    if not (repo := job.spec.repo):
        return
    source = stage.folder / REPO
    for name, path in job.files("repo").items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, source / name)
    git(source, "init", "--initial-branch=main")
    git(source, "add", "--all", "--force")
    git(source, "commit", "--message=Start")
    git(source, "tag", "start")
    checks = [repo.test] if repo.test else []
    await stage.post("repos", name=repo.name, source=str(source), setup=repo.setup, checks=checks)


async def store_knowledge(stage: Stage, job: Job, part: str) -> None:
    for name, path in job.files(part).items():
        await stage.send("PUT", f"files/shared/knowledge/{quote(name)}", content=path.read_bytes())


def git(folder: Path, *arguments: str) -> bytes:
    """Without the person's configuration, hooks or GIT_DIR."""
    alone = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=admin", "-c", "user.email=admin@hiclaw.local")
    ran = subprocess.run(["git", *identity, *arguments], cwd=folder, env=alone, capture_output=True)
    if ran.returncode:
        raise Failure(f"git {arguments[0]} failed: {ran.stderr.decode(errors='replace').strip()}")
    return ran.stdout
