"""Years of use, added to the world of tests/rights. What comes in bulk is copied from one row."""

import itertools
import random
from dataclasses import dataclass, fields, replace

from hiclaw.domain import access, budgets, keys, transcript
from hiclaw.domain.attempt_records import Attempt
from hiclaw.domain.library_records import FolderUse
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import (
    Approval,
    Conversation,
    Delivery,
    Dependency,
    Entry,
    File,
    Message,
    Meter,
    ModelCall,
    Project,
    Room,
    Schedule,
    Task,
)
from hiclaw.domain.requests import ProjectRequest, TaskRequest
from hiclaw.domain.shared_records import Passage
from hiclaw.operations import audit
from hiclaw.operations.messaging import rooms
from hiclaw.operations.personal import search
from hiclaw.operations.staff import resources
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import projects, steering, tasks
from tests.rights.world import work

DAY, DAYS = 86400, 90
SPARES = 6
WORDS = [f"word{number}" for number in range(5000)]


@dataclass(frozen=True)
class Size:
    workers: int = 1000  # half of them in Teams of five
    people: int = 300
    tasks: int = 10_000  # one in ten is open
    projects: int = 300
    project_tasks: int = 2000  # a quarter are unfinished, which is the most that a plan may have
    messages: int = 100_000
    steps: int = 2000
    files: int = 50_000
    events: int = 1_000_000
    model_calls: int = 200_000
    approvals: int = 5000  # one in ten waits
    schedules: int = 500


LARGE = Size()
SMALL = Size(*(getattr(LARGE, field.name) // 100 for field in fields(Size)))


def fill(books, names, size):
    """Returns spare objects by their name in the world, for the requests that use one up."""
    spares = _spares(books, names)
    books.run(search.index_more)
    filling = _Filling(books.admin, books.actor("three"), names, size)
    for step in filling.steps:
        books.run(step)
    return spares


def _spares(books, names):
    books.create("Worker", "sam")
    admin, spares = books.admin, {}
    kinds = {"failed": {"maxAttempts": 1, "checks": ["false"]}, "review": {"reviewer": "admin"}}
    for name in ("failed", "review", "paused", "queued"):
        for _ in range(SPARES * (3 if name == "queued" else 1)):
            assignee = "sam" if name in kinds else "tom"
            task = books.new_task(assignee, by=admin, **kinds.get(name, {}))
            if name in kinds:
                books.work(assignee, passes=name == "review")
            elif name == "paused":
                books.run(steering.pause, admin, task)
            spares.setdefault(name, []).append(task)
    (asked,) = books.find(Approval, id=names["theirs"])
    spares["theirs"] = [f"ap-spare{number}" for number in range(SPARES)]
    for spare in spares["theirs"]:
        books.run(lambda tx, spare=spare: tx.add(replace(asked, id=spare)))
    return spares


class _Filling:
    def __init__(self, admin, three, names, size):
        self.admin, self.three, self.names, self.size = admin, three, names, size
        self.pick = random.Random(0)
        self.workers = [f"w{number}" for number in range(size.workers)]
        self.people = [f"p{number}" for number in range(size.people)]
        self.team_of = {name: f"t{at // 5}" for at, name in enumerate(self.workers[::2])}
        self.tasks = []
        self.steps = (
            *(self._staff, self._tasks, self._projects, self._plans, self._transcript),
            *(self._files, self._messages, self._spend, self._decisions, self._events),
        )

    def _staff(self, tx):
        """The Workers are stopped, so that their open tasks stay as they are."""
        documents = [Document("Worker", name, {"state": "Stopped"}) for name in self.workers]
        for team, members in itertools.groupby(self.team_of, self.team_of.get):
            roles = itertools.chain(["team_leader"], itertools.repeat("worker"))
            listed = [
                {"name": name, "role": role} for name, role in zip(members, roles, strict=False)
            ]
            documents.append(Document("Team", team, {"workerMembers": listed}))
        for at, name in enumerate(self.people):
            reach = {"permissionLevel": 3, "accessibleWorkers": [self.workers[at]]}
            if at % 3 == 0:
                reach = {"permissionLevel": 2, "accessibleTeams": [f"t{at // 3}"]}
            documents.append(Document("Human", name, {"displayName": name} | reach))
        # As the server, which spends no time on passwords.
        resources._Change(tx, access.SERVER).make(documents, [])

    def _finished(self, tx, number, **changes):
        """A copy of the world's finished task. One in twenty is tom's, for the narrow person."""
        task = tx.one(Task, id=self.names["done"])
        made = tx.now - DAY * DAYS * (1 - number / self.size.tasks % 1)
        changes |= {"created_at": made, "updated_at": made, "finished_at": made + 60}
        if number % 20:
            name, person = self.pick.choice(self.workers), self.pick.choice(self.people)
            changes |= {"assignee": name, "asked_of": name, "team": self.team_of.get(name)}
            changes |= {"person": person, "requester": person, "report_room": f"dm-{person}"}
            changes |= {"work_room": f"worker-{name}"}
        new = f"task-20270101-000000-{len(self.tasks):06x}"
        spec = " ".join(self.pick.choices(WORDS, k=100))
        copy = tx.add(replace(task, id=new, title=f"Task {number}", spec=spec, **changes))
        tx.add(Meter(budgets.task_scope(new), 10**6, tokens=20_000))
        tx.add(replace(tx.one(Attempt, task=task.id), task=new))
        talk = tx.one(Conversation, task=task.id)
        talk_id = talk.id.replace(task.id, new).replace(task.assignee, copy.assignee)
        tx.add(replace(talk, id=talk_id, task=new, agent=copy.assignee, room=copy.work_room))
        self.tasks.append(copy)
        return copy

    def _tasks(self, tx):
        for number in range(self.size.tasks):
            if number % 10 != 9:
                self._finished(tx, number)
                continue
            asked = TaskRequest.parse(work(self.workers[number // 10 | 1], "Open"))
            task = tx.one(Task, id=tasks.create(tx, self.admin, asked).id)
            if number % 20 == 9:
                tx.change(task, state="blocked", reason="question", detail="Which one?")

    def _projects(self, tx):
        project = tx.one(Project, id=self.names["project"])
        room = tx.one(Room, id=rooms.project_room(project.id))
        for number in range(self.size.projects):
            new, person = f"proj-20270101-000000-{number:06x}", self.people[number]
            room_id, members = rooms.project_room(new), ["admin", "manager", "one", person, "pia"]
            tx.add(replace(project, id=new, state="completed", person=person, requester=person))
            tx.add(replace(room, id=room_id, alias=room_id, members=members, last_message=0))
            for task in self.tasks[number * 10 : number * 10 + 10]:
                tx.change(task, project=new)

    def _plans(self, tx):
        """The world's projects grow: in each, ten chains of tasks."""
        unfinished = self.size.project_tasks // 4
        plan = [
            work(id=f"s{at}", dependsOn=[f"s{at - 10}"] * (at >= 10)) for at in range(unfinished)
        ]
        request = ProjectRequest.parse({"title": "A large plan", "tasks": plan})
        for name in ("project", "halted", "hidden"):
            self.names[name] = projects.create(tx, self.three, request).id
        for name in ("project", "halted"):
            projects.confirm(tx, self.three, self.names[name])
        projects.pause(tx, self.three, self.names["halted"])
        done = range(self.size.project_tasks - unfinished)
        done = [self._finished(tx, 20 * at, project=self.names["project"]).id for at in done]
        for earlier, later in zip(done, done[10:], strict=False):
            tx.add(Dependency(later, earlier))

    def _transcript(self, tx):
        """Of the finished task, and of a stopped Worker's room."""
        in_room = conversations.for_room(tx, tx.one(Room, id="worker-w1"), "w1")
        talks = (tx.one(Conversation, task=self.names["done"]), in_room)
        for talk, step in itertools.product(talks, range(self.size.steps)):
            call = transcript.Call(id=f"c{step}", name="bash", arguments='{"command": "make"}')
            output = " ".join(self.pick.choices(WORDS, k=100))
            reply = transcript.Reply(model=self.names["model"], calls=[call])
            for item in (reply, transcript.Result(call=call.id, text=output)):
                tx.add(Entry(talk.id, transcript.stored(item)))

    def _files(self, tx):
        """A fifth are in the Team's folder, a tenth in tom's home and the rest in tasks."""
        body, use = tx.bodies.put(b"A report.\n"), {}
        for number in range(self.size.files):
            folder = keys.task_folder(self.pick.choice(self.tasks).id)
            if number % 10 < 3:
                home = "teams/alpha/shared/" if number % 10 else "agents/tom/work/"
                folder = f"{home}{number // 500}/"
            tx.add(File(f"{folder}{number}.md", 1, body.hash, body.size, False, "tom", tx.now))
            counted = keys.folder_of(f"{folder}{number}.md")
            use[counted] = use.get(counted, 0) + 1
        for folder, files in use.items():
            if not tx.first(FolderUse, folder=folder):
                tx.add(FolderUse(folder, files * body.size, files))

    def _messages(self, tx):
        """Two in five are in tom's room, and two in the admin's with the Manager."""
        last = {}
        for number in range(self.size.messages):
            elsewhere = f"worker-{self.pick.choice(self.workers)}"
            room = ("worker-tom", "manager", "worker-tom", "manager", elsewhere)[number % 5]
            words = " ".join(["report", *self.pick.choices(WORDS, k=15)])
            last[room] = seq = tx.add(
                Message(room, room.removeprefix("worker-"), words, tx.now)
            ).seq
            tx.add(Passage(f"room:{room}", str(seq), seq, "", words))
        for room, seq in last.items():
            tx.change(tx.one(Room, id=room), last_message=seq)

    def _spend(self, tx):
        days = [budgets.day_at(tx.now - DAY * ago, "UTC").isoformat() for ago in range(DAYS)]
        for number in range(self.size.model_calls):
            task = self.tasks[number * len(self.tasks) // self.size.model_calls]
            ago = DAYS - 1 - number * DAYS // self.size.model_calls
            who = (task.assignee, task.person, task.id, self.names["model"])
            used = ([budgets.task_scope(task.id)], tx.now - DAY * ago, 3000, 200, 10**6)
            tx.add(ModelCall(f"{number:016x}", *who, *used, False, False, task.team, days[ago]))
        for name in self.workers:
            tx.add(Meter(budgets.on_day(days[0], f"agent:{name}"), tokens=20_000))

    def _decisions(self, tx):
        asked, daily = tx.one(Approval, id=self.names["theirs"]), tx.one(Schedule, name="daily")
        for number in range(self.size.approvals):
            agent, person = self.pick.choice(self.workers), self.pick.choice(self.people)
            whose = {"agent": agent, "person": person, "room": f"worker-{agent}"}
            state = "used" if number % 10 else "pending"
            tx.add(replace(asked, id=f"ap-{number:06x}", state=state, **whose))
        for number in range(self.size.schedules):
            person = self.people[number % len(self.people)]
            later = tx.now + DAY / 2
            tx.add(replace(daily, name=f"s{number}", person=person, next_at=later))

    def _events(self, tx):
        """Every task has as many. Search and Matrix have caught up."""
        tx.connection.exec_driver_sql(
            """WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter LIMIT ?)
            INSERT INTO events (at, type, actor, person, subject, task, room, data)
            SELECT created_at, CASE n % 3 WHEN 0 THEN 'task.running' WHEN 1 THEN 'task.queued'
                ELSE 'mcp.called' END, assignee, person, id, id, NULL, '{}'
            FROM tasks CROSS JOIN counter WHERE state = 'done'""",
            (-(-self.size.events // len(self.tasks)),),
        )
        switches.store(tx, "message_index", {"event": audit.latest(tx)})
        tx.remove(Delivery)
