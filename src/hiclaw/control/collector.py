from hiclaw.ledger.database import Ledger


async def run(ledger: Ledger) -> None:
    pass
