import io
import random

import pytest
from PIL import Image

from hiclaw.agents import images
from hiclaw.domain.errors import Invalid, TooLarge


def encoded(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_each_format_is_scaled_and_a_damaged_one_refused(kind):
    content = encoded(Image.linear_gradient("L").resize((3136, 100)), kind)
    assert images.is_image(content)
    scaled = images.scaled(content)
    sent = Image.open(io.BytesIO(scaled.content))
    assert (sent.size, sent.get_format_mimetype()) == ((1568, 50), scaled.media_type)
    with pytest.raises(Invalid, match="damaged"):
        images.scaled(content[: len(content) // 2])


def test_noise_is_brought_within_the_size_limit():
    noise = Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(3 * 1200 * 1200))
    assert len(images.scaled(encoded(noise, "PNG")).content) <= images.MAX_SENT_BYTES


def test_transparency_becomes_white_and_a_photo_stands_upright():
    clear = images.scaled(encoded(Image.new("RGBA", (4, 4)), "PNG"))
    assert Image.open(io.BytesIO(clear.content)).getpixel((0, 0)) == (255, 255, 255)
    exif = Image.Exif()
    exif[0x112] = 6
    assert "at 10x20" in images.scaled(encoded(Image.new("RGB", (20, 10)), "JPEG", exif=exif)).about


def test_too_many_pixels_are_refused_before_they_are_decoded():
    with pytest.raises(TooLarge, match="pixels"):
        images.scaled(encoded(Image.new("1", (8000, 8000)), "PNG"))
