"""The tool that opens a skill."""

from hiclaw.agents.tools import hands
from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Line, Text
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skills


class Load(Arguments):
    name: Line
    file: Text = ""
    offset: int = 1


@LedgerTool
def load_skill(tx: Tx, actor: Actor, args: Load) -> str:
    """Read a skill and get its tools, or read one `file` of it."""
    if not args.file:
        return skills.load(tx, actor, args.name)
    page = hands.Read.parse({"path": args.file, "offset": args.offset})
    return hands.page(skills.file_of(tx, actor, args.name, args.file, hands.MAX_TEXT_BYTES), page)
