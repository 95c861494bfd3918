"""What one party to a run saw, as JSON lines that the checker reads afterwards."""

import json
import threading
import time


class Logbook:
    def __init__(self, path):
        self._path, self._lock = path, threading.Lock()
        path.touch()

    def note(self, what, **facts):
        line = json.dumps({"what": what, "at": time.time(), **facts})
        with self._lock, self._path.open("a") as file:
            print(line, file=file)
