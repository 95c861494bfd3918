import asyncio

from hiclaw.control.servers import watch
from hiclaw.ledger.database import Ledger
from hiclaw.operations.staff import resources
from hiclaw.sandbox import provisions


async def test_what_was_installed_for_a_worker_goes_with_it(books, tmp_path):
    places = {name: provisions._place(tmp_path, name, remote=False) for name in ("ann", "bob")}
    for name, place in places.items():
        books.create("Worker", name)
        place.mkdir(parents=True)
    ledger = Ledger(books.settings)
    watching = asyncio.create_task(watch(ledger))
    await ledger.write(resources.delete, books.admin, "Worker", "ann")
    watching.cancel()
    await ledger.close()
    assert [place.exists() for place in places.values()] == [False, True]
