"""What JSON from outside would cost to parse."""

# Parsed, `[],` takes over twenty times its length, so each key and value counts too.
VALUE_BYTES = 64
MAX_WEIGHT = 128 << 20
_PIECE = 1 << 20


class JsonWeigher:
    """Roughly the memory that JSON will take, judged as it arrives and before it is parsed."""

    def __init__(self) -> None:
        self._in_string = 0
        self._escape = b""

    def weigh(self, chunk: bytes) -> int:
        plain = self._escape + chunk
        if b"\\" in plain:
            plain = plain.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        outside = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= (len(pieces) - 1) % 2
        return len(chunk) + VALUE_BYTES * sum(map(outside.count, b"[{:,"))


def weight(content: bytes) -> int:
    weigher = JsonWeigher()
    return sum(weigher.weigh(content[at : at + _PIECE]) for at in range(0, len(content), _PIECE))


def outweighs(content: bytes, most: int) -> bool:
    return len(content) * (VALUE_BYTES + 1) > most and weight(content) > most


def bounded(content: bytes) -> str:
    """The text to parse. As bytes, `json` would also take UTF-16, which weighs wrongly."""
    if outweighs(content, MAX_WEIGHT):
        raise ValueError("it has too many values")
    return content.decode("utf-8-sig", "surrogatepass")
