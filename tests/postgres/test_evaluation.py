"""`hiclaw eval` beside an installation whose ledger is in PostgreSQL."""

from tests.support import solutions
from tests.support.evaluation import cast, environment, result_of
from tests.support.server import Server


def test_it_borrows_the_provider_and_writes_nothing_there(postgres, model, tmp_path):
    database = {"HICLAW_DATABASE_URL": postgres.url(postgres.new_database())}
    with Server(tmp_path, model, database) as theirs:
        cast(model, **solutions.squares(30))
        result = result_of(environment(tmp_path, **database), "--job", "squares")
        assert (result["status"], result["reasons"]) == ("passed", [])
        assert (theirs.api.get("/tasks")["total"], theirs.api.get("/usage")["total"]) == (0, 0)
