"""What the ledger holds so that people take turns at an agent."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Rota:
    """Written only while several people's tasks wait for the agent."""

    agent: str
    served: list[str] = field(default_factory=list)  # the most recent last
    jumps: int = 0  # tasks in a row that their priority put ahead of someone's turn
