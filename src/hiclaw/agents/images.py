"""Bringing an image down to what every provider takes."""

import io
import re
from dataclasses import dataclass

from hiclaw.domain.errors import Invalid, TooLarge

MAX_FILE_BYTES = 20 << 20
MAX_PIXELS = 40_000_000
MAX_SIDE = 1568
MAX_SENT_BYTES = 750_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Scaled:
    content: bytes
    media_type: str
    about: str


def is_image(content: bytes) -> bool:
    return bool(_SIGNATURE.match(content))


def scaled(content: bytes) -> Scaled:
    """Always encoded anew, so that a damaged file never reaches a provider. Slow, and bulky."""
    from PIL import Image, ImageOps

    if len(content) > MAX_FILE_BYTES:
        raise TooLarge(f"An image has at most {MAX_FILE_BYTES >> 20} MiB. Scale it down first.")
    too_many = TooLarge(f"An image has at most {MAX_PIXELS:,} pixels. Scale it down first.")
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            about = f"a {opened.format} image of {opened.width}x{opened.height} pixels"
            if opened.width * opened.height > MAX_PIXELS:
                raise too_many
            opened.draft(None, (MAX_SIDE, MAX_SIDE))
            size = opened.size
            # Made small first, since each step copies it.
            is_plain = opened.mode in ("RGB", "RGBA") and "transparency" not in opened.info
            layer = opened if is_plain else opened.convert("RGBA")
            layer.thumbnail((MAX_SIDE, MAX_SIDE))
            layer = ImageOps.exif_transpose(layer).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_many from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise Invalid("This image is damaged, and cannot be shown.") from None
    image = Image.new("RGB", layer.size, "white")
    image.paste(layer, mask=layer)
    kind = "jpeg" if opened.format == "JPEG" else "png"
    while True:
        encoded = io.BytesIO()
        image.save(encoded, kind, quality=85)
        if encoded.tell() <= MAX_SENT_BYTES:
            break
        if kind == "jpeg":
            image.thumbnail((max(image.size) * 3 // 4,) * 2)
        kind = "jpeg"
    if image.size != size:
        about += f", shown at {image.width}x{image.height}"
    return Scaled(encoded.getvalue(), f"image/{kind}", about)
