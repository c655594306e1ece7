"""Publishers' Markdown as HTML that can run nothing, load nothing and hide nothing."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from cartex.core.text import visible

_FIRST_HEADING = 3  # The page's own headings come above a publisher's.


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    return Markup("<code>[image: {} {}]</code>").format(token.content, token.attrs["src"])


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable(
        ["reference", "entity"]
    )  # Both let text into a prompt that the page wouldn't show.
    parser.add_render_rule("image", _image)
    return parser


def render(text: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(visible(text))
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the page's policy forbids.
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + _FIRST_HEADING - 1)}"
        for child in token.children or ():
            if child.type == "link_open":
                target = str(child.attrs["href"])
                is_web = target.lower().startswith(("https://", "http://"))
                child.attrs = (
                    {"href": target, "rel": "nofollow noopener noreferrer ugc"} if is_web else {}
                )
    return Markup(parser.renderer.render(tokens, parser.options, {}))
