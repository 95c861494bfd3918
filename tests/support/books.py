"""A real ledger with a virtual clock, for testing operations without a server."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from hiclaw.domain import access, keys
from hiclaw.domain.records import Account, Message, Task
from hiclaw.domain.requests import TaskRequest
from hiclaw.files.store import BodyStore
from hiclaw.ledger.engines import begin_write, open_engine
from hiclaw.ledger.migrate import migrate
from hiclaw.ledger.schema import metadata
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import spend
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import turns
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import dispatch, hand_in, tasks
from hiclaw.operations.work.hand_in import Verdict
from hiclaw.settings import Settings


def reserve_call(tx, *reservation):
    return spend.book(tx, [spend.Reservation(*reservation)])[0]


@cache
def _empty_ledger():
    """Migrating takes longer than most tests, so each process does it once."""
    with tempfile.TemporaryDirectory() as folder:
        engine = open_engine(Settings(data_dir=folder, database_url=""))
        migrate(engine)
        engine.dispose()
        return Path(folder, "ledger.db").read_bytes()


class Books:
    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder, **{"timezone": "UTC"} | settings)
        self.now = datetime(2027, 1, 4, 8, 0, tzinfo=UTC).timestamp()
        self.bodies = BodyStore(folder / "files")
        if not (self.settings.shares_ledger or (folder / "ledger.db").exists()):
            (folder / "ledger.db").write_bytes(_empty_ledger())
        self.engine = open_engine(self.settings)
        migrate(self.engine)
        self.connection = self.engine.connect()
        self.run(system.start)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()
        self.engine.dispose()

    def run(self, operation, /, *args, **kwargs):
        """One transaction, as the ledger runs it."""
        with self.connection.begin():
            begin_write(self.connection)
            tx = Tx(self.connection, self.settings, self.bodies, self.now, "test")
            return operation(tx, *args, **kwargs)

    def changes(self):
        """Something that differs once any row has been written."""
        if not self.settings.shares_ledger:
            return self.connection.connection.total_changes
        versions = [f"SELECT '{table}', xmin::text FROM {table}" for table in metadata.tables]
        query = " UNION ALL ".join(versions)
        return self.run(lambda tx: sorted(tx.connection.exec_driver_sql(query)))

    def find(self, record, **where):
        return self.run(Tx.find, record, **where)

    def actor(self, name, *, person=None, **fields):
        alone = access.acting_alone(self.run(Tx.one, Account, name=name))
        acts_for = self.run(Tx.one, Account, name=person or name)
        return replace(alone, person=acts_for, **fields)

    @property
    def admin(self):
        return self.actor("admin")

    def create(self, kind, name, **spec):
        return self.run(resources.create, self.admin, kind, {"name": name, **spec})

    def new_task(self, assignee, by=None, **fields):
        request = TaskRequest.parse(
            {"title": "A task", "spec": "Do it.", "assignee": assignee} | fields
        )
        return self.run(tasks.create, by or self.admin, request).id

    def task(self, task_id):
        return self.run(Tx.one, Task, id=task_id)

    def said(self, room):
        return [message.body for message in self.find(Message, room=room, order="seq")]

    def claim(self, agent):
        """Start the agent's next task. Returns its lease, and the actor that holds it."""
        (lease,) = [
            found for found in self.run(dispatch.claim_turns, "test", agent, True) if found.task
        ]
        return lease, self.run(turns.begin_step, lease, 0).actor

    def work(self, agent, *, passes=True, writes=None):
        """Take the agent's next task through its hand-in and its check."""
        lease, actor = self.claim(agent)
        for path, content in (writes or {}).items():
            self.run(files.write_text, agent, keys.task_folder(lease.task) + path, content)
        self.run(hand_in.submit, actor, lease.task, "Done.")
        (check,) = self.run(dispatch.claim_check, "test", lease.task)
        self.run(hand_in.record_verdict, check, Verdict(passes, "" if passes else "it failed"))
        return self.task(lease.task)
