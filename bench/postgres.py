"""Hand-offs and the gateway with the ledger in PostgreSQL, on this machine and with fsync on."""

from bench import coordination, gateway
from bench.tools import Row
from tests.support.postgres import Postgres


def beside_sqlite():
    with Postgres(durable=True) as postgres, gateway.upstream() as model:
        for name in ("SQLite", "PostgreSQL"):

            def env(name=name):
                url = postgres.url(postgres.new_database()) if name == "PostgreSQL" else ""
                return {"HICLAW_DATABASE_URL": url}

            from_done, from_submit = coordination.chain([], env())
            yield Row(f"Hand-off on {name}, from `done`, p95", from_done, "ms", at_most=50)
            yield Row("The same from `submit`, p95", from_submit, "ms")
            with gateway.hiclaw(model, env()) as (target, _):
                load = gateway.measure(target, streams=False)
            yield Row(f"Gateway on {name}", load.per_second, "req/s", more_is_better=True)
            yield Row(f"The server's CPU time per call on {name}", load.cpu_milliseconds, "ms")
