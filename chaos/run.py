"""One run: work is released in rounds, each round meets a fault, and then all comes to rest."""

import json
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext

from chaos.faults import Faults, wait_for
from chaos.logbook import Logbook
from chaos.mischief import Mischief
from chaos.person import Person
from chaos.provider import Provider
from chaos.site import SharedSite, Site
from chaos.workload import Workload
from tests.support.server import PROVIDER_KEY, in_background

ROUNDS_FOR_EACH_STEP_IN = 15
CALLS_FOR_EACH_JOB = 3  # a little under what they take
# Longer than the wait before a task tries its provider again.
IDLE_SECONDS, IDLE_SECONDS_IN_A_LONG_RUN = 3, 65
# Longer than a lease, so that work which only an expiry can free gets its chance.
STANDSTILL_SECONDS = 130


class Run:
    def __init__(self, options):
        self._options, self._folder = options, options.out
        self._chance = self._dice("rounds")
        self._workload = Workload(self._dice("work"), options.tasks)
        self._faults_log = Logbook(self._folder / "faults.jsonl")
        self._asking, self._asked, self._released = ThreadPoolExecutor(1), [], 0

    def _dice(self, purpose):
        return random.Random(f"{self._options.seed} {purpose}")

    def carry_out(self):
        options, folder, began = self._options, self._folder, time.time()
        with ExitStack() as stack:
            log = Logbook(folder / "model.jsonl")
            orders, is_calm = self._workload.orders, bool(options.broken)
            provider = Provider(PROVIDER_KEY, self._dice("model"), orders, log, is_calm)
            self._provider = in_background(provider.__aenter__())
            stack.callback(lambda: in_background(provider.__aexit__()))
            is_shared = options.setup == "postgres"
            site = SharedSite(folder, provider, stack) if is_shared else Site(folder, provider)
            provider.mischief = Mischief(self._dice("mischief"), site.hiding_places, provider.port)
            if options.broken:
                site.sabotage(options.broken)
            self._site = stack.enter_context(site)
            facts = {name: value for name, value in vars(options).items() if name != "out"}
            facts["secrets"] = site.secrets()
            try:
                self._put_to_work()
            finally:
                self._asking.shutdown(wait=False, cancel_futures=True)
                site.stop()
                site.copy_out()
                facts["seconds"] = time.time() - began
                (folder / "run.json").write_text(json.dumps(facts, indent=1))

    def _put_to_work(self):
        log = Logbook(self._folder / "client.jsonl")
        self._person = Person(self._site, self._workload, self._dice("person"), log)
        faults = Faults(
            self._site, self._provider, self._dice("faults"), self._faults_log, self._ask_for_more
        )
        with self._attending():
            (self._go_calmly if self._options.broken else self._go_through_rounds)(faults)
        self._come_to_rest()
        self._watch_idle()
        self._person.note_views()

    @contextmanager
    def _attending(self):
        over = threading.Event()

        def attend():
            while not over.wait(1):
                self._person.attend()

        with ThreadPoolExecutor(1) as thread:
            attending = thread.submit(attend)
            try:
                yield
            finally:
                over.set()
            attending.result()

    def _ask_for_more(self):
        self._feed([("task", self._workload.order())])

    def _go_calmly(self, faults):
        """Just enough for a server that was broken on purpose to give itself away."""
        self._feed(self._workload.jobs)
        with self._person.stepping_in(self._provider):
            self._finish_asking()
        for _ in range(self._options.kills):
            with self._person.hanging_task(self._provider):
                faults.kill_and_start()

    def _go_through_rounds(self, faults):
        rounds, jobs = faults.schedule(self._options.kills), self._workload.jobs
        for number, (kind, kills) in enumerate(rounds):
            share = jobs[
                len(jobs) * number // len(rounds) : len(jobs) * (number + 1) // len(rounds)
            ]
            steps_in = number % ROUNDS_FOR_EACH_STEP_IN == 0
            with self._person.stepping_in(self._provider) if steps_in else nullcontext():
                faults.strike(kind, kills, self._feeder(share))
            self._feed(share)
            self._finish_asking()
            print(f"{number + 1}/{len(rounds)} {kind}", file=sys.stderr, flush=True)

    def _feeder(self, share):
        """A third of the share is held back, so that it is asked for during the fault."""

        def feed(waits=True):
            if not waits:
                return self._feed(share)
            count = len(share) - len(share) // 3
            owed = CALLS_FOR_EACH_JOB * self._released
            self._feed(share, count)
            self._await_calls(max(owed, self._provider.calls) + self._chance.randint(1, count + 1))
            return time.sleep(self._chance.uniform(0, 0.05))

        return feed

    def _await_calls(self, target):
        """Or until they pause. Faults that outran the work would leave its end undisturbed."""
        while (calls := self._provider.calls) < target:
            if not wait_for(lambda: self._provider.calls > calls, 0.7):
                return

    def _feed(self, share, count=None):
        def ask(job):
            time.sleep(0.05)
            self._person.do(*job)

        self._asked += [self._asking.submit(ask, job) for job in share[:count]]
        self._released += len(share[:count])
        del share[:count]

    def _finish_asking(self):
        while self._asked:
            self._asked.pop().result()

    def _come_to_rest(self):
        """Until nothing is left to do, or nothing has changed for longer than a lease lasts."""
        person, state, changed_at = self._person, None, time.monotonic()
        while time.monotonic() - changed_at < STANDSTILL_SECONDS:
            before = self._provider.calls
            backlog = person.api.get("/status")["matrixBacklog"]
            has_work = person.attend() or person.is_work_left() or backlog
            is_busy = has_work or self._provider.open
            time.sleep(0.5 if is_busy else 1.5)
            if not is_busy and before == self._provider.calls:
                return
            # A server that calls its model for no reason must not keep the run from ending.
            if has_work and state != (state := (self._provider.calls, backlog)):
                changed_at = time.monotonic()

    def _watch_idle(self):
        began = time.time()
        seconds = IDLE_SECONDS_IN_A_LONG_RUN if self._options.tasks >= 500 else IDLE_SECONDS
        sandboxes = wait_for(self._site.sandboxes, seconds, 0.05)
        left = [path.name for path in self._site.data.glob("sandboxes/tmp*")]
        self._faults_log.note("idle", began=began, sandboxes=len(sandboxes), folders=left)
