"""The demo's one job: a CSV de-duplicator whose first attempt fails its check."""

import asyncio
from dataclasses import replace

from hiclaw.demo.scripted_model import Answer, Asked, call, together

WORKER = "python-dev"
REQUEST = "hire a Python developer and have them write a CSV de-duplicator with tests"
BANNER = "Demo: a scripted model plays every agent. Sandboxes, checks and rooms are real."

_SPEC = (
    "Write dedupe.py. `python dedupe.py < in.csv` prints the CSV without repeated rows, keeping "
    "the first of each and their order. Rows with the same fields are the same row, however they "
    "are quoted. Put your tests in test_dedupe.py."
)
_QUOTING_CHECK = """test "$(printf 'a,b\\n"a",b\\n' | python dedupe.py)" = a,b"""
_FIRST_ATTEMPT = '''\
"""Print a CSV file without its repeated rows."""

import sys


def dedupe(source, target):
    target.writelines(dict.fromkeys(source))


if __name__ == "__main__":
    dedupe(sys.stdin, sys.stdout)
'''
_TESTS = """\
import io
import unittest

from dedupe import dedupe


class DedupeTest(unittest.TestCase):
    def test_keeps_the_first_of_each_row_in_order(self):
        output = io.StringIO()
        dedupe(io.StringIO("b,2\\na,1\\nb,2\\n"), output)
        self.assertEqual(output.getvalue(), "b,2\\na,1\\n")
"""
_FIX = """\
    rows = dict.fromkeys(map(tuple, csv.reader(source)))
    csv.writer(target, lineterminator="\\n").writerows(rows)"""


def story(asked: Asked) -> Answer | str:
    if "delegate" in asked.tools:
        return _manager(asked)
    if "submit" in asked.tools:
        return _worker(asked)
    return "My model is a script, so I can only do the demo's one task. Ask the Manager for it."


async def at_reading_speed(asked: Asked) -> Answer:
    """The story, slow enough to watch and to interrupt."""
    await asyncio.sleep(1.2)
    answer = story(asked)
    return replace(Answer(answer) if isinstance(answer, str) else answer, pause=0.06)


def _manager(asked: Asked) -> Answer | str:
    if "[Task Completed]" in asked.heard and "[admin]" not in asked.heard:
        return f"{WORKER} has finished, and the checks passed. The files are above."
    if "csv" not in asked.heard.rpartition("\n[")[2].lower():
        return f"My model is a script that knows one request:\n\n> {REQUEST}"
    if asked.results:
        return f"{WORKER} is on it. You can watch, or step in, in the room “Worker: {WORKER}”."
    hired = any(
        f"Hired {WORKER}" in str(m["content"]) or f"- {WORKER}:" in str(m["content"])
        for m in asked.messages
    )
    soul = "A Python developer who writes small, tested programs."
    return together(
        *([] if hired else [call("create_worker", name=WORKER, soul=soul)]),
        call(
            "delegate",
            to=WORKER,
            title="CSV de-duplicator",
            spec=_SPEC,
            deliverables=["dedupe.py", "test_dedupe.py"],
            checks=["python -m unittest -q", _QUOTING_CHECK],
        ),
    )


def _worker(asked: Asked) -> Answer | str:
    made = [c["function"]["name"] for m in asked.messages for c in m.get("tool_calls") or ()]
    interjected = not asked.results and asked.heard.rpartition("\n\n")[2].startswith("[admin]")
    aside = ["I have read that, but my model is a script and keeps to its plan."] * interjected
    if "write" not in made:
        step = together(
            call("write", path="dedupe.py", content=_FIRST_ATTEMPT),
            call("write", path="test_dedupe.py", content=_TESTS),
        )
    elif "was not accepted" in str(asked.messages) and "edit" not in made:
        step = together(
            "I compared lines, not fields. Parsing the rows fixes that.",
            call("edit", path="dedupe.py", old="import sys", new="import csv\nimport sys"),
            call(
                "edit",
                path="dedupe.py",
                old="    target.writelines(dict.fromkeys(source))",
                new=_FIX,
            ),
        )
    elif made[-1] in ("write", "edit"):
        step = call("bash", command="python -m unittest -v")
    else:
        step = call("submit", summary="dedupe.py drops repeated rows and keeps their order.")
    return together(*aside, step)
