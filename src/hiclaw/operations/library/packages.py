"""How far each agent's package has got, and the files that it has put in the agent's home.

A use is `fetching`, `ready`, `failed` or `dropped`. Its `config` holds what the last good package
brought: `settings` and `prompts`, which stand in for what the spec leaves out, the hash of each of
its `files`, its `schedules`, the skills `held` for an `approval`, and `notes`.
"""

from collections.abc import Iterator

from hiclaw.domain import keys, package_uris, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.library_records import PackageUse
from hiclaw.domain.mounts import Change
from hiclaw.domain.packages import is_memory
from hiclaw.domain.records import (
    SYSTEM,
    Account,
    Approval,
    HandedIn,
    Json,
    Resource,
    Schedule,
)
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import package_logins
from hiclaw.operations.storage import files

ACTION = "use_package"


def _use_of(tx: Tx, resource: Resource) -> PackageUse | None:
    return tx.first(PackageUse, agent=directory.account_name(resource.kind, resource.name))


def completed_spec(tx: Tx, resource: Resource) -> Json:
    """The spec, with its package's soul, model and so on where it has none of its own."""
    use = _use_of(tx, resource)
    if use is None:
        return resource.spec
    settings = use.config.get("settings", {}) if "package" in resource.spec else {}
    return {**settings, **use.config.get("prompts", {}), **resource.spec}


def follow(tx: Tx, agents: list[Resource]) -> None:
    """Ask for each package that is new, or that failed last time."""
    uses = {use.agent: use for use in tx.find(PackageUse)}
    for resource in agents:
        name = directory.account_name(resource.kind, resource.name)
        use, uri = uses.get(name), package_uris.without_login(resource.spec.get("package", ""))
        if use and use.uri != uri:
            package_logins.forget(tx, name, unless_for=uri)
        if not uri:
            if use:
                tx.ensure(use, uri="", state="dropped")
            continue
        if use is None or (use.uri, use.state) != (uri, "ready"):
            use = use or tx.add(PackageUse(name, uri, "fetching", {}, tx.now))
            use = tx.ensure(use, uri=uri, state="fetching")
            hold_back(tx, use, package_uris.AWAITED)
            tx.signal("package", name)


def hold_back(tx: Tx, use: PackageUse, why: str) -> None:
    """An agent waits for its first package. During an update it works on with the last one."""
    agent = tx.one(Account, name=use.agent)
    if "files" not in use.config and agent.obstacle in ("", package_uris.AWAITED):
        tx.change(agent, obstacle=why)


def notes_on(tx: Tx, resource: Resource) -> Iterator[str]:
    use = _use_of(tx, resource) if "package" in resource.spec else None
    if use is None or use.state == "dropped":
        return
    label = f"package {package_uris.shown(use.uri)}"
    if use.state == "fetching":
        yield f"{label} is being fetched"
    elif use.state == "failed":
        yield f"{label} failed: {use.config['error']}"
    else:
        yield from (f"package: {note}" for note in _remarks(tx, resource, use))


def _remarks(tx: Tx, resource: Resource, use: PackageUse) -> Iterator[str]:
    runtime, own = use.config["settings"].get("runtime", "native"), resource.spec.get("runtime")
    if own and own != runtime and "runtime" in use.config["settings"]:
        yield f"it is made for {runtime}, and runs on {own} as the spec says"
    elif not own and runtime != "native":
        yield f"it asks for runtime {runtime}; `runtime: native` in the spec overrides that"
    yield from use.config["notes"]
    if held := use.config["held"]:
        approval = tx.one(Approval, id=use.config["approval"])
        fate = "wait for approval" if approval.state == "pending" else "are left out, as refused in"
        yield f"its skills {', '.join(held)} {fate} {approval.id}"


def place(tx: Tx, agent: Account, wanted: list[HandedIn], before: Json) -> tuple[Json, list[str]]:
    """Replace the files `before` with those `wanted`, sparing memory and what anyone changed.

    Returns the hashes that the package has now, and the paths that were spared.
    """
    home, after, spared = keys.home(agent), {file["path"]: file for file in wanted}, []
    hashes = {path: file["hash"] for path, file in after.items()}
    for skill in _changed_skills(tx, home, before, hashes):
        former, newer = of_skills(before, [skill]), of_skills(hashes, [skill])
        spared += [f"skills/{skill}/"] * (former != newer)
        hashes = {path: body for path, body in hashes.items() if path not in newer} | former
    # Deletions go first, so that a folder can take a file's name.
    for path in [*sorted(before.keys() - hashes.keys()), *(p for p in after if p in hashes)]:
        last, file = files.latest(tx, home + path), after.get(path)
        current = last.hash if last else None
        if file and file["hash"] != hashes[path]:
            continue  # its skill is spared
        if is_memory(path) and (current or path in before):
            continue
        if current == before.get(path):
            body = (file["hash"], file["size"], file["executable"]) if file else (None, 0, False)
            files.write(tx, SYSTEM, Change(home + path, 0, *body))
        elif file and file["hash"] not in (current, before.get(path)):
            spared.append(path)
    return hashes, spared


def _changed_skills(tx: Tx, home: str, before: Json, after: Json) -> list[str]:
    """Those that someone edited or wrote. Parts of two versions would not work together."""
    current = {file.key.removeprefix(home): file.hash for file in files.live(tx, f"{home}skills/")}
    return sorted(
        {
            path.split("/")[1]
            for path in before | after
            if path.startswith("skills/")
            and current.get(path) not in (before.get(path), after.get(path, before.get(path)))
        }
    )


def spared_notes(spared: list[str]) -> list[str]:
    return [f"edited here, so not replaced: {text.one_line(', '.join(spared))}"] if spared else []


def of_skills(placed: Json, names: list[str]) -> Json:
    folders = tuple(f"skills/{name}/" for name in names)
    return {path: body for path, body in placed.items() if path.startswith(folders)}


def hold(tx: Tx, agent: str, waiting: list[HandedIn]) -> None:
    """Keep files that wait for approval where the agent does not see them."""
    folder = f"{package_uris.STORE_ROOT}held/{agent}/"
    files.empty(tx, folder)
    files.copy_into(tx, SYSTEM, folder, waiting)


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    use = tx.first(PackageUse, agent=arguments["agent"])
    if use is None or use.config.get("digest") != arguments["digest"]:
        raise Conflict(f"The package of {arguments['agent']} has changed since this was asked.")
    held, placed = use.config["held"], use.config["files"]
    former = of_skills(placed, list(held))
    wanted = [file for skill in held.values() for file in skill]
    added, spared = place(tx, tx.one(Account, name=use.agent), wanted, former)
    hold(tx, use.agent, [])
    kept = {path: body for path, body in placed.items() if path not in former}
    notes = use.config["notes"] + spared_notes(spared)
    tx.change(use, config=use.config | {"files": kept | added, "held": {}, "notes": notes})
    tx.log(actor, "package.skills_approved", use.agent, skills=list(held))


def forget_account(tx: Tx, account: Account) -> None:
    if use := tx.first(PackageUse, agent=account.name):
        for schedule in tx.find(Schedule, name=tuple(use.config.get("schedules", ()))):
            if schedule.request["assignee"] == account.name:
                tx.remove(Schedule, name=schedule.name)
        hold(tx, account.name, [])
        package_logins.forget(tx, account.name)
        tx.remove(PackageUse, agent=account.name)
