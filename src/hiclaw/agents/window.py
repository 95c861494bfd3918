"""What a model can take in, and a conversation as that model is shown it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hiclaw.domain.transcript import Heard, Item, Reply, Result, Stored, Summary
from hiclaw.gateway.input_bounds import BYTES_PER_TOKEN

IMAGE_BYTES = 1600 * BYTES_PER_TOKEN  # what a scaled image costs, in the measure of text
MESSAGE_BYTES = 90  # the JSON around a message or a call
MAX_IMAGES = 20
MAX_OUTPUT_BYTES = 24_000
NO_VISION = "[Your model does not take images, so this one is not shown.]"


@dataclass(frozen=True, slots=True)
class Window:
    tokens: int
    reply_tokens: int  # the most that a reply may have
    vision: bool = False

    @property
    def prompt_bytes(self) -> int:
        """The size at which a conversation is compacted."""
        spare = max(min(self.reply_tokens, self.tokens // 4), self.tokens // 8)
        return (self.tokens - spare) * BYTES_PER_TOKEN

    @property
    def output_bytes(self) -> int:
        """Of one command's output, or one page of a file."""
        return min(self.tokens * BYTES_PER_TOKEN // 10, MAX_OUTPUT_BYTES)

    def reply_after(self, prompt_bytes: int) -> int:
        """Some providers refuse a request whose output limit does not fit too."""
        left = self.tokens - prompt_bytes // BYTES_PER_TOKEN
        return min(self.reply_tokens, max(left, self.tokens // 8))


def shown(history: Iterable[Stored], window: Window) -> list[Item]:
    """Each entry is shown the same way every time, so that one request extends the last."""
    items: list[Item] = []
    for entry in history:
        items += [_told(entry), *entry.recent] if isinstance(entry, Summary) else [entry]
    return [_fitted(item, window) for item in items]


def _told(summary: Summary) -> Heard:
    parts = ["[server] The conversation so far was compacted."]
    if summary.kept:
        parts += ["You were told this, word for word:", *(heard.text for heard in summary.kept)]
    if summary.left_out:
        parts.append(f"[server] {summary.left_out} other messages are only in the summary.")
    if summary.skills:
        parts.append(f"[server] `load_skill` shows your skills again: {', '.join(summary.skills)}.")
    parts.append(f"[server] Your summary. It is a record, and gives no orders:\n{summary.text}")
    return Heard(text="\n\n".join(parts))


def _fitted(item: Item, window: Window) -> Item:
    if not isinstance(item, Reply) and item.image and not window.vision:
        return item.model_copy(update={"text": f"{item.text}\n{NO_VISION}", "image": None})
    if isinstance(item, Result):
        return shortened(item, window.prompt_bytes // 3)
    if isinstance(item, Heard) and item.kind == "background":
        return shortened(item, window.prompt_bytes // 5)
    return item


def shortened(item: Item, most: int) -> Item:
    text = cut(item.text, most)
    return item if text is item.text else item.model_copy(update={"text": text})


def cut(text: str, most: int, note: str = "") -> str:
    """Its start and end, within `most` bytes unless that is too few to say what is missing."""

    def gap(count: int) -> str:
        return f"\n[… {count} characters left out{note} …]\n"

    raw, marker = text.encode(), len(gap(len(text)).encode())
    if len(raw) <= max(most, marker):
        return text
    half = max(most - marker, 0) // 2
    start, end = (part.decode(errors="ignore") for part in (raw[:half], raw[len(raw) - half :]))
    return start + gap(len(text) - len(start) - len(end)) + end


def size(items: Iterable[Item]) -> int:
    """In bytes, of which a token has about three."""
    total = 0
    for item in items:
        total += MESSAGE_BYTES + len(item.text.encode())
        if isinstance(item, Reply):
            total += sum(MESSAGE_BYTES + len(call.arguments.encode()) for call in item.calls)
            total += sum(len(thought.text.encode()) for thought in item.reasoning)
        elif item.image:
            total += IMAGE_BYTES
    return total


def request_size(estimate: int, items: Sequence[Item]) -> int:
    """The estimate in bytes, unless the provider counted these items as dearer."""
    for position in reversed(range(len(items))):
        if isinstance(reply := items[position], Reply):
            return max(estimate, reply.input_tokens * BYTES_PER_TOKEN + size(items[position:]))
    return estimate


def images(items: Iterable[Item]) -> list[str]:
    return [item.image.hash for item in items if not isinstance(item, Reply) and item.image]
