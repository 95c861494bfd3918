"""Sessions for ServiceAccounts that the cluster has vouched for."""

from hiclaw.domain import access
from hiclaw.domain.errors import Unauthenticated
from hiclaw.domain.records import Account, Credential
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations.authority import credentials


def open_session(tx: Tx, service_account: str, seconds: float) -> str:
    name = tx.settings.k8s_service_accounts[service_account]
    account = tx.first(Account, name=name)
    if account is None or not account.is_person:
        raise Unauthenticated(f"{service_account} stands for {name}, but there is no such person.")
    tx.remove(Credential, account=name, expires_at=below(tx.now))
    tx.log(access.acting_alone(account), "person.logged_in", name, serviceAccount=service_account)
    return credentials.issue(tx, name, "session", seconds)
