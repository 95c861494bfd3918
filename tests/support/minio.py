"""A real MinIO on loopback, installed from conda-forge on first use."""

import os
import re
import signal
import subprocess
from pathlib import Path

from tests.support.server import eventually, free_port, in_background

VERSION = "2025.01.20.14.49.07"
HOME = Path(__file__).parents[2] / ".cache" / f"minio-{VERSION}"
KEY, SECRET = "hiclaw-test", "minio-secret-7f3a91c2"


class Minio:
    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        if not (HOME / "bin/minio").exists():
            in_background(_install(), 900)
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        env = {f"MINIO_{name}": "off" for name in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
        env |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(self.folder)}
        command = [HOME / "bin/minio", "server", self.folder / "data", "--quiet"]
        self.process = subprocess.Popen(
            [*command, "--address", f"127.0.0.1:{self.port}"],
            env=env | {"PATH": os.defpath},
            stdout=subprocess.DEVNULL,
        )
        eventually(lambda: "<Buckets" in self._signed("s3", "/"), 60, 0.1)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        """It accepts connections and answers none."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def new_bucket(self, name):
        """The settings that use it."""
        assert not self._signed("s3", f"/{name}", "-X", "PUT")
        return {
            "fs_endpoint": self.url,
            "fs_bucket": name,
            "fs_access_key": KEY,
            "fs_secret_key": SECRET,
        }

    def temporary_keys(self):
        answer = self._signed("sts", "/", "-d", "Action=AssumeRole&Version=2011-06-15")
        names = ("AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration")
        return [re.search(f"<{name}>(.*?)<", answer)[1] for name in names]

    def _signed(self, service, path, *options):
        curl = ["curl", "-s", "--noproxy", "*", "--aws-sigv4", f"aws:amz:us-east-1:{service}"]
        command = [*curl, "-u", f"{KEY}:{SECRET}", *options, self.url + path]
        return subprocess.run(command, capture_output=True, text=True).stdout


async def _install():
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"minio-server={VERSION}"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, HOME, show_progress=False)


def as_environment(settings):
    return {f"HICLAW_{name.upper()}": str(value) for name, value in settings.items()}
