"""The flags of each kind of resource. `create`, `update` and `apply` share them."""

from typing import Annotated, Literal

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Model, Name, NameFlag, Repeated, Runtime, given, split
from hiclaw.cli.organisation import package_files
from hiclaw.cli.output import Json

Soul = Annotated[str | None, typer.Option(help="Who it is and how it works; becomes SOUL.md.")]
SoulFile = Annotated[str | None, typer.Option(metavar="FILE", help="--soul from a file, or -.")]
IdleTimeout = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="How long a Worker idles before it sleeps, such as 12h."),
]
Heartbeat = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="How often the Leader looks over the work, such as 30m."),
]
State = Annotated[str | None, typer.Option(help="Running, Sleeping or Stopped.")]
Package = Annotated[str | None, typer.Option(metavar="URI", help="Its soul, skills and jobs.")]
Image = Annotated[str | None, typer.Option(help="The container image of its sandboxes.")]
Description = Annotated[str | None, typer.Option(help="What the Team is for.")]
TeamName = Annotated[str | None, typer.Option(help="The manifest's teamName.")]
Unsupported = Annotated[str | None, typer.Option(help="Taken for compatibility, and refused.")]


def worker(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    model: Model = None,
    runtime: Runtime = None,
    image: Image = None,
    identity: Annotated[str | None, typer.Option(help="Its role, in a line or two.")] = None,
    soul: Soul = None,
    soul_file: SoulFile = None,
    skills: Annotated[Repeated, inputs.names("The skills assigned to it.")] = None,
    mcp_servers: Annotated[Repeated, inputs.names("The MCP servers that it may use.")] = None,
    package: Package = None,
    expose: Annotated[Repeated, inputs.names("The ports that it publishes.")] = None,
    state: State = None,
    idle_timeout: IdleTimeout = None,
    container_managed: Annotated[
        Literal["true", "false"] | None, typer.Option(help="false: a machine joins as this Worker.")
    ] = None,
    team: Unsupported = None,
    role: Unsupported = None,
    zip_file: Annotated[str | None, typer.Option("--zip", help="A package's path or URL.")] = None,
    wait_timeout: Annotated[str | None, typer.Option(help="For the package; 3m.")] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Do not await the package.")] = False,
    form: Format = None,
) -> None:
    """An agent that does tasks in a sandbox."""
    if zip_file is not None and package is not None:
        raise Failure("Give --zip or --package, not both.")
    if team is not None or role is not None:
        raise Failure(
            "--team and --role: a Team names its own members. Use `hiclaw create team --workers`, "
            "or add the Worker to the Team's manifest."
        )
    for unused, is_given in (("--wait-timeout", wait_timeout), ("--no-wait", no_wait)):
        if is_given and not (zip_file or package):
            output.warn(f"{unused} has no effect: a Worker is ready as soon as it is created")
    patience = inputs.duration(wait_timeout) if wait_timeout else package_files.WAIT_SECONDS
    if (source := package if zip_file is None else zip_file) is not None:
        located = package_files.located(source, is_zip=zip_file is not None)
        package = located["packageUri"]
        name = inputs.optional_name(name, flag) or located.get("suggestedName")
    ports = split(expose)
    fields = given(
        model=model,
        runtime=runtime,
        image=image,
        identity=identity,
        soul=inputs.text_or_file("soul", soul, soul_file),
        skills=split(skills),
        mcpServers=split(mcp_servers),
        package=package,
        expose=ports and [{"port": port} for port in ports],
        state=state,
        idleTimeout=idle_timeout,
        containerManaged=container_managed,
    )
    _save(ctx, inputs.required_name(name, flag), fields, form, 0 if no_wait else patience)


def manager(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    model: Model = None,
    runtime: Runtime = None,
    image: Image = None,
    soul: Soul = None,
    soul_file: SoulFile = None,
    state: State = None,
    form: Format = None,
) -> None:
    """The agent that people talk to. The first one is named `default`."""
    soul = inputs.text_or_file("soul", soul, soul_file)
    fields = given(model=model, runtime=runtime, image=image, soul=soul, state=state)
    _save(ctx, inputs.required_name(name, flag), fields, form)


def human(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    display_name: Annotated[str | None, typer.Option(help="NAME unless given.")] = None,
    email: Annotated[str | None, typer.Option(help="Where the welcome goes.")] = None,
    permission_level: Annotated[
        int | None, typer.Option(help="1: every agent. 2: listed Teams and Workers. 3: Workers.")
    ] = None,
    accessible_teams: Annotated[
        Repeated, inputs.names("The Teams open to them, at level 2.")
    ] = None,
    accessible_workers: Annotated[
        Repeated, inputs.names("The Workers open to them, at level 2 or 3.")
    ] = None,
    note: Annotated[str | None, typer.Option(help="A remark about them.")] = None,
    form: Format = None,
) -> None:
    """A person who can log in."""
    name = inputs.required_name(name, flag)
    if _verb(ctx) == "create":
        if permission_level is None:
            raise Failure("Give --permission-level: 1 (every agent), 2 (Teams) or 3 (Workers).")
        display_name = display_name or name
    fields = given(
        displayName=display_name,
        email=email,
        permissionLevel=permission_level,
        accessibleTeams=split(accessible_teams),
        accessibleWorkers=split(accessible_workers),
        note=note,
    )
    _save(ctx, name, fields, form)


def new_team(
    ctx: typer.Context,
    leader_name: Annotated[str, typer.Option(help="A Worker that exists, or a new name.")],
    name: Name = None,
    flag: NameFlag = None,
    workers: Annotated[Repeated, inputs.names("Its Workers, existing or new.")] = None,
    leader_model: Model = None,
    leader_heartbeat_every: Heartbeat = None,
    worker_idle_timeout: IdleTimeout = None,
    description: Description = None,
    team_name: TeamName = None,
    form: Format = None,
) -> None:
    """A Leader and its Workers. Those that exist join it; the others are made with it."""
    name = inputs.required_name(name, flag)
    existing = {found["name"] for found in rest.get("workers")["workers"]}
    is_inline = leader_name not in existing
    fields = given(description=description, teamName=team_name)
    fields |= _leading(
        leader_name, is_inline, leader_model, leader_heartbeat_every, worker_idle_timeout
    )
    members = split(workers) or []
    joining = [{"name": member, "role": "worker"} for member in members if member in existing]
    if is_inline:
        fields.setdefault("leader", {})["name"] = leader_name
    else:
        joining.insert(0, {"name": leader_name, "role": "team_leader"})
    inline = [{"name": member} for member in members if member not in existing]
    _save(ctx, name, fields | given(workers=inline or None, workerMembers=joining or None), form)


def changed_team(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    leader_model: Model = None,
    leader_heartbeat_every: Heartbeat = None,
    worker_idle_timeout: IdleTimeout = None,
    description: Description = None,
    team_name: TeamName = None,
    form: Format = None,
) -> None:
    """A Team's settings. Its members change through `apply -f`."""
    name = inputs.required_name(name, flag)
    team = rest.get("teams", name)
    settings = (leader_model, leader_heartbeat_every, worker_idle_timeout)
    fields = _leading(team["leaderName"], "leader" in team, *settings)
    _save(ctx, name, fields | given(description=description, teamName=team_name), form)


def _leading(
    leader: str, is_inline: bool, model: str | None, every: str | None, idle_timeout: str | None
) -> Json:
    """A Team's spec holds its Leader's settings only if it declares that Leader itself."""
    if is_inline:
        heartbeat = None if every is None else {"enabled": True, "every": every}
        settings = given(model=model, heartbeat=heartbeat, workerIdleTimeout=idle_timeout)
        return given(leader=settings or None)
    if model is not None:
        raise Failure(
            f"--leader-model: {leader} is a Worker of its own. "
            f"Use `hiclaw update worker {leader} --model {model}`."
        )
    if idle_timeout is not None:
        raise Failure(
            f"--worker-idle-timeout is kept with a Leader that the Team declares, and {leader} is "
            "a Worker of its own. Use `hiclaw update worker NAME --idle-timeout`."
        )
    return given(heartbeatEvery=every)


def _verb(ctx: typer.Context) -> str | None:
    return ctx.parent.info_name if ctx.parent else None


def _save(
    ctx: typer.Context, name: str, fields: Json, form: str | None, patience: float = 0
) -> None:
    verb, plural, label = _verb(ctx), f"{ctx.info_name}s", f"{ctx.info_name}/{name}"
    look_up = rest.get if verb == "update" else rest.get_if_there
    before = None if verb == "create" else look_up(plural, name)
    if before is None:
        saved, action = rest.post(plural, body={"name": name, **fields}), "created"
    else:
        saved = rest.put(plural, name, body=inputs.changes(fields) if verb == "update" else fields)
        is_same = saved["observedGeneration"] == before["observedGeneration"]
        action = "unchanged" if is_same else "configured"
        kept = saved | saved.get("leader", {})
        for field, value in (fields | fields.get("leader", {})).items():
            if value in ("", []) and kept.get(field):
                output.warn(f"{label}: an empty {field} changes nothing; `apply -f` can clear it")
    if patience and fields.get("package"):
        saved = package_files.wait_for(name, patience)
    if not output.as_data(form, saved):
        output.say(f"{label} {action}")
        show_password(saved)
    if saved["message"]:
        output.warn(f"{label}: {saved['message']}")


def show_password(saved: Json) -> None:
    if password := saved.get("initialPassword"):
        output.say(f"  password (shown only now): {password}")
