from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx


def tools_for(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    return []
