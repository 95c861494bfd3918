"""Prints how many three-step runs DBOS makes durable in a second. Arguments: folder, runs."""

import sys
import time

from dbos import DBOS

folder, runs = sys.argv[1], int(sys.argv[2])
database = f"sqlite:///{folder}/dbos.db"
DBOS(config={"name": "bench", "system_database_url": database, "log_level": "ERROR"})


@DBOS.step()
def become(state):
    return state


@DBOS.workflow()
def task():
    return [become(state) for state in ("queued", "running", "done")][-1]


DBOS.launch()
began = time.perf_counter()
for _ in range(runs):
    assert task() == "done"
print(runs / (time.perf_counter() - began))
DBOS.destroy()
