"""What a two-way sync does with one file, given both sides and what they last agreed on."""

from typing import Literal, NamedTuple

Step = Literal["agree", "upload", "download", "delete_stored", "delete_local", "keep_both"]


class Content(NamedTuple):
    hash: str
    executable: bool = False


def next_step(agreed: Content | None, local: Content | None, stored: Content | None) -> Step:
    """None is a file that is not there. No step drops content that one side alone has had."""
    if local == stored:
        return "agree"
    if local == agreed:
        return "download" if stored else "delete_local"
    if stored == agreed:
        return "upload" if local else "delete_stored"
    if local is None or (stored and stored.hash == local.hash):
        return "download"
    return "keep_both"
