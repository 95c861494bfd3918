"""Markdown from people and models as HTML that can neither run code nor load anything."""

import nh3
from markdown_it import MarkdownIt

_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"]).disable("image")


def to_html(markdown: str) -> str:
    return nh3.clean(_markdown.render(markdown), url_schemes={"http", "https", "mailto"}).strip()
