"""`hiclaw`, with a name server that is a file, so that no test looks a name up outside."""

import json
import os
from ipaddress import ip_address
from pathlib import Path

from hiclaw.cli.main import main
from hiclaw.gateway.egress import dialling, proxy

FOLDER = Path(os.environ["EGRESS_TEST_FOLDER"])


def resolve(host):
    with (FOLDER / "resolved").open("a") as log:
        print(host, file=log)
    return list(map(ip_address, json.loads((FOLDER / "names.json").read_text()).get(host, [])))


def ask(*arguments, ask=proxy.EgressProxy._ask):
    proxy.APPROVAL_SECONDS = float((FOLDER / "patience").read_text())
    return ask(*arguments)


dialling.resolve = resolve
proxy.EgressProxy._ask = ask
main()
