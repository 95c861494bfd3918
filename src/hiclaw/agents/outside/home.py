"""A runtime's sandbox, with the agent's soul, instructions, skills and memory where it looks."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from shlex import quote

import yaml

from hiclaw.agents import prompts
from hiclaw.agents.outside import names
from hiclaw.agents.tools.tool import Bench
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain import blueprints, keys, memory
from hiclaw.domain.access import Actor
from hiclaw.domain.blueprints import Blueprint, Layer
from hiclaw.domain.records import Account, Conversation, Json, Lease
from hiclaw.domain.runtime_profiles import PREFIX, filled, merged
from hiclaw.domain.words import phrase
from hiclaw.gateway.doors import GATEWAY_PORT
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skills
from hiclaw.operations.library.skills import Held
from hiclaw.operations.runtimes import furnishing
from hiclaw.operations.storage import file_mounts
from hiclaw.runtimes.shelf import Runtime
from hiclaw.sandbox.sandboxes import Sandbox
from hiclaw.sandbox.stream import GuestError, SandboxLost
from hiclaw.sandbox.working_copy import sandbox_path

GATEWAY = f"http://127.0.0.1:{GATEWAY_PORT}"
TOOLS_PATH = "/tools/mcp"
# It opens nothing. It marks the calls that are the runtime's own steps.
KEY = "hiclaw-runtime"
ARRANGING_SECONDS = 120
_ENV = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "DO_NOT_TRACK": "1"}
_OUR_TOOLS = (
    f"The tools that these instructions name, such as `submit`, are those of the MCP server "
    f"`{names.SERVER}`, and may carry that name before their own."
)


@dataclass(frozen=True, slots=True)
class Belongings:
    folder: str  # the working directory, unless the task has a repository
    instructions: str
    soul: str
    skills: list[Held]
    notes: furnishing.Notes
    settings: list[Json]  # the user's, for each of the profile's configs


@dataclass(frozen=True, slots=True)
class Launch:
    folder: str
    command: str
    env: dict[str, str]
    servers: list[Json]
    preface: str  # for the first prompt: what the profile has no file for


class Host(Bench):
    """An agent's workspace, which a runtime with tools of its own moves into."""

    lodger: Runtime | None = None

    @property
    def env(self) -> dict[str, str]:
        return self._env

    async def blueprint(self, actor: Actor) -> Blueprint:
        usual = await super().blueprint(actor)
        return _with(usual, self.lodger) if self.lodger else usual


class Home:
    """A runtime without its own tools lives apart from the agent's files. Otherwise the agent
    could write its settings, and have it start any program."""

    sandbox: Sandbox

    def __init__(self, surroundings: Surroundings, lease: Lease, host: Host, runtime: Runtime):
        self._surroundings, self._lease, self._host = surroundings, lease, host
        self.runtime = runtime
        self.is_open = self._is_apart = False
        self._memory: tuple[str, str] | None = None  # the runtime's MEMORY.md, and the store's
        self._remembered = b""

    async def _open(self, actor: Actor) -> dict[str, str]:
        around, self._is_apart = self._surroundings, not furnishing.has_own_tools(actor.account)
        self._host.close()
        self._host.lodger = None if self._is_apart else self.runtime
        if not self._is_apart:
            await self._host.prepare(actor)
            self.sandbox, self.is_open = self._host.sandbox, True
            return self._host.env
        blueprint = _with(await self._host.blueprint(actor), self.runtime)
        self.sandbox, self.is_open = await around.sandboxes.start(blueprint), True
        return await around.doors.open(self.sandbox, Caller(actor, self._lease), gateway=True)

    def close(self) -> None:
        self._host.close()
        if self.is_open and self._is_apart:
            self._surroundings.sandboxes.end(self.sandbox)
        self.is_open = False

    async def furnish(self, actor: Actor, model: Json) -> Launch:
        """`model` has the profile's variables that describe the model."""
        agent, profile = actor.account, self.runtime.profile
        ledger = self._surroundings.ledger
        own = await ledger.read(_belongings, self._lease.scope, agent, self.runtime)
        usual_env = await self._open(actor)
        folder = own.folder if self._is_apart else self._host.copy.folder
        values = model | {
            "prefix": PREFIX,
            "name": agent.name,
            "folder": folder,
            "home": sandbox_path(keys.home(agent)),
            "notes": sandbox_path(own.notes.folder),
            "tools_url": GATEWAY + TOOLS_PATH,
            "key": KEY,
            "instructions": own.instructions,
        }
        texts = {profile.instructions: own.instructions, profile.soul: own.soul}
        for config, settings in zip(profile.configs, own.settings, strict=True):
            chosen = merged(filled(config.defaults, values), settings)
            texts[config.path] = _written(
                config.path, merged(chosen, filled(config.managed, values))
            )
        texts |= {
            f"{profile.skills}/{held.name}/SKILL.md": _skill_file(held)
            for held in own.skills
            if not held.folder
        }
        if profile.memory and own.notes.lasting is not None:
            texts[profile.memory], self._remembered = own.notes.lasting, own.notes.lasting.encode()
            # Writing back a file that was cut short would lose its end.
            if not self._is_apart and len(self._remembered) < memory.MAX_NOTE_FILE_BYTES // 2:
                self._memory = (profile.memory, sandbox_path(own.notes.folder + memory.LASTING))
        for path, content in texts.items():
            if path:
                await self.sandbox.write(path, content.encode())
        links = {} if self._is_apart else filled(profile.links, values)
        preface = [f"[server] {remark}" for remark in self.sandbox.remarks]
        if not (profile.instructions or "instructions" in profile.variables):
            preface.append(own.instructions)
        await self._arrange(own.skills, links)
        env = {name: str(value) for name, value in filled(profile.env, values).items()}
        server: Json = {
            "type": "http",
            "name": names.SERVER,
            "url": values["tools_url"],
            "headers": [],
        }
        return Launch(
            folder,
            filled(profile.start, {name: quote(str(value)) for name, value in values.items()}),
            usual_env | _ENV | env,
            [server] if profile.tools == "session" else [],
            "\n".join(preface),
        )

    async def _arrange(self, held: list[Held], links: dict[str, str]) -> None:
        """Skills are copied, as runtimes refuse links that lead out of their skills' folder."""
        shelf = quote(self.runtime.profile.skills or "")
        lines = [
            f"mkdir -p {shelf} && cp -r {quote(sandbox_path(skill.folder))} {shelf}/"
            for skill in held
            if skill.folder
        ]
        for link, target in links.items():
            # A read-only home cannot take the folder, and the runtime then keeps one of its own.
            lines.append(
                f"mkdir -p {quote(target)} {quote(link.rpartition('/')[0])} && "
                f"ln -sT {quote(target)} {quote(link)}"
            )
        if lines:
            await self.sandbox.write("/tmp/furnish.sh", "\n".join(lines).encode())
            await self.sandbox.run("bash /tmp/furnish.sh", "/", {}, ARRANGING_SECONDS)

    async def catch_up(self, actor: Actor) -> None:
        """Bring in the files that others have changed."""
        self.require_alive()  # or `prepare` would start another sandbox, without the program
        await self._host.prepare(actor)
        await self.keep_memory()

    def require_alive(self) -> None:
        if self.sandbox.stream.lost:
            raise SandboxLost(phrase("its sandbox ended"))

    async def keep_memory(self) -> None:
        """Carry a change to MEMORY.md from the runtime's copy to the stored one, or back."""
        for source, target in (self._memory, self._memory[::-1]) if self._memory else ():
            with suppress(GuestError):
                content = await self.sandbox.read(source, memory.MAX_NOTE_FILE_BYTES)
                if content != self._remembered and len(content) < memory.MAX_NOTE_FILE_BYTES:
                    await self.sandbox.write(target, content)
                    self._remembered = content
                    return


def _with(usual: Blueprint, runtime: Runtime) -> Blueprint:
    needed = blueprints.from_spec(usual.agent, runtime.profile.needs).limits
    layers = [Layer(str(runtime.folder.resolve()), PREFIX)] if runtime.folder else []
    return replace(usual, limits=usual.limits.otherwise(needed), layers=(*usual.layers, *layers))


def _belongings(tx: Tx, scope: str, agent: Account, runtime: Runtime) -> Belongings:
    profile, conversation = runtime.profile, tx.one(Conversation, id=scope)
    reads_skills = bool(profile.skills) and furnishing.has_own_tools(agent)
    instructions = prompts.system_prompt(
        tx, agent, conversation, with_soul=not profile.soul, with_skills=not reads_skills
    )
    return Belongings(
        sandbox_path(file_mounts.mounts_for(tx, conversation)[0].prefix),
        f"{instructions}\n\n{_OUR_TOOLS}\n",
        prompts.own_texts(tx, agent, "SOUL.md")[0],
        list(skills.available(tx, agent).values()) if reads_skills else [],
        furnishing.notes(tx, conversation),
        [furnishing.users_settings(tx, agent, config) for config in profile.configs],
    )


def _written(path: str, settings: Json) -> str:
    if path.endswith((".yaml", ".yml")):
        return yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
    return json.dumps(settings, indent=2)


def _skill_file(held: Held) -> str:
    about = {"name": held.name, "description": held.skill.description}
    return f"---\n{yaml.safe_dump(about, width=2000)}---\n\n{held.skill.body}\n"
