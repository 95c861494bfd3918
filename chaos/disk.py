"""The small disk that holds the data folder: a tmpfs that only this run can see."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress

_MOUNT = 'mount -t tmpfs -o "size=$1,mode=700" chaos "$2" && shift 2 && exec "$@"'


def run_again_with(folder, megabytes, arguments):
    """Replace this process with one in a mount namespace, where `folder` is that disk."""
    command = [sys.executable, "-m", "chaos", *arguments]
    unshare = ["unshare", "--mount"]
    if user := os.getuid():
        # It is root only to mount, as PostgreSQL and bubblewrap want an ordinary user.
        unshare.append("--map-root-user")
        command = ["unshare", f"--map-user={user}", f"--map-group={os.getgid()}", *command]
    if subprocess.run([*unshare, "true"]).returncode:
        sys.exit("error: a run needs a mount namespace. Allow user namespaces, or run it as root.")
    os.execvp("unshare", [*unshare, "sh", "-c", _MOUNT, "sh", f"{megabytes}m", folder, *command])


@contextmanager
def kept_full(folder):
    """Whatever the server frees meanwhile is taken too, a moment later."""
    over = threading.Event()

    def take_all():
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))

    def keep_taking():
        while not over.wait(0.05):
            take_all()

    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
        take_all()
        keeper = threading.Thread(target=keep_taking)
        keeper.start()
        try:
            yield
        finally:
            over.set()
            keeper.join()
