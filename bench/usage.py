"""Usage reports over a million model calls."""

import tempfile
import time
from pathlib import Path

from bench.tools import Row
from hiclaw.operations.spending import usage
from hiclaw.operations.spending.usage import UsageQuery
from tests.support.books import Books

# 10,000 tasks, 200 agents and 91 days.
FILL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
INSERT INTO model_calls
  (id, agent, person, task, model, scopes, at, input_tokens, output_tokens, money, open,
   estimated, day)
SELECT printf('%024x', i), 'agent-' || (i / 20 % 200), 'admin',
  iif(i / 100 = 7, ?, 'task-20270102-180910-' || (i / 100)), 'model-' || (i % 4),
  json_array(printf('%120d', i)), i, 1000, 100, nullif(i % 7, 0), false, false,
  date('2026-10-01', '+' || (i / 11000) || ' days')
FROM n
"""


def reports():
    with tempfile.TemporaryDirectory() as folder, Books(Path(folder)) as books:
        books.create("Worker", "ann")
        task_id = books.new_task("ann")
        books.run(lambda tx: tx.connection.exec_driver_sql(FILL, (task_id,)))
        queries = {f"by {by}": {"by": by} for by in ("day", "task", "agent", "model")}
        queries["of one week"] = {"by": "agent", "since": "2026-12-24"}
        queries["of one task"] = {"by": "agent", "task": task_id}
        for label, query in queries.items():
            began = time.process_time()
            calls = books.run(usage.report, books.admin, UsageQuery.parse(query))["sum"]["calls"]
            spent = 1000 * (time.process_time() - began)
            yield Row(f"Usage {label}, {calls:,} calls, CPU", spent, "ms")
