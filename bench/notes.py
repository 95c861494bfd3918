"""An agent's memory with years of notes."""

import itertools
import random
import statistics
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from bench.tools import Row
from hiclaw.domain.records import Room
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.remembering import memory, memory_search
from hiclaw.operations.remembering.memory_search import Search
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from tests.support.books import Books

DAYS, NOTES_A_DAY, TASKS = 5 * 365, 20, 10_000
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, 3001)))
WORDS, HAN = [f"word{n}" for n in range(3000)], [chr(0x4E00 + n) for n in range(3000)]


def add_notes(tx):
    draw = random.Random(1).choices
    for day in range(DAYS):
        notes = [
            " ".join(draw(WORDS, cum_weights=WEIGHTS, k=14))
            if number % 2
            else "".join(draw(HAN, cum_weights=WEIGHTS, k=30))
            for number in range(NOTES_A_DAY)
        ]
        key = f"agents/w/memory/{date(2027, 1, 4) - timedelta(day)}.md"
        files.write_text(tx, "w", key, "".join(f"- {note}\n" for note in notes))


def add_tasks(tx, done):
    for number in range(TASKS):
        tx.add(replace(done, id=f"task-{number}", finished_at=done.finished_at - number))


def with_years_of_notes():
    def timed(label, operation, *args, times=9):
        spent = []
        for _ in range(times):
            start = time.process_time()
            books.run(operation, *args)
            spent.append(time.process_time() - start)
        return Row(f"Five years of notes, CPU: {label}", statistics.median(spent) * 1000, "ms")

    with tempfile.TemporaryDirectory() as folder, Books(Path(folder)) as books:
        books.create("Worker", "w")
        talk = books.run(conversations.for_room, books.run(Tx.one, Room, id="worker-w"), "w")
        books.run(add_notes)
        books.new_task("w")
        books.run(add_tasks, books.work("w"))
        books.now += 3600
        yield timed("opening a conversation", memory.opening, books.admin, talk)
        search = (memory_search.search, books.admin, "w")
        yield timed("the first search", *search, Search(query="word900"), times=1)
        for query in ("word900", "".join(HAN[3:7]), "word0 word1 word2"):
            yield timed(f"searching for {query}", *search, Search(query=query))
        yield Row("Their index", (Path(folder) / "memory-index/w.db").stat().st_size >> 20, "MiB")
