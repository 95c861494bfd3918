"""With `-s`, this prints the figures in docs/long-work.md."""

from statistics import mean

import psutil

from tests.support.long_work import RULE, WINDOW, Labourer, said
from tests.support.server import Server, eventually


def test_500_steps_keep_the_first_rule_at_a_level_cost(model, tmp_path):
    busy = []

    class Timed(Labourer):
        def step(self, number):
            if number % 100 == 1:
                busy.append(sum(psutil.Process(server.process.pid).cpu_times()[:2]))
            return super().step(number)

    worker = Timed(500)
    with Server(tmp_path, model, {"HICLAW_MODEL_CONTEXT_WINDOW": str(WINDOW)}) as server:
        server.hire("ada", worker)
        task_id = server.api.new_task("ada", spec=RULE, checks=["seq 500 | cmp - log"])
        eventually(lambda: len(busy) == 6, 600, 0.5)
        task = server.api.wait_task(task_id, "done")
    assert (task["verified"], worker.refused) == ("checked", 0)
    assert all(RULE in said(asked) for asked in worker.asked)
    assert worker.breaks == len(worker.summaries) > 10
    tokens = [mean(a.size // 4 for a in worker.asked[n : n + 100]) for n in range(0, 500, 100)]
    assert max(tokens) < 1.1 * tokens[0]
    for number, sent in enumerate(tokens):
        cpu = (busy[number + 1] - busy[number]) * 10
        print(f"from step {number * 100 + 1}: {sent:.0f} tokens, {cpu:.1f} ms of CPU a step")
    summarising = sum(asked.size // 4 for asked in worker.summaries)
    print(f"{len(worker.summaries)} summaries read {summarising} of {task['usage']['tokens']}")
