"""Test that publishers' Markdown can't add tags to a page, or hide text from its reader."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.builder.pages.markdown import render

TAGS = {
    *("p", "em", "strong", "del", "code", "pre", "blockquote", "ul", "ol", "li", "hr", "br", "a"),
    *("table", "thead", "tbody", "tr", "th", "td", "h3", "h4", "h5", "h6"),
}
PIECES = (
    *("<", ">", "<script>", "<img src=x ", "<!--", "&", "#x3c;", "lt;", '"', "'", "\\", "\1", "`"),
    *("[", "]", "![", "](", ")", ":", " ", "\n", "\n\n", "javascript:", "https://a.b/", "x", "# "),
    *("|a|\n|-:|\n", "```", "*", "~~", "1. ", "@a.b"),
)
AMPLIFIERS = (
    *PIECES,
    "- ",
    "|",
    "|a",
    "|-",
    "a\n",
    "\r",
    "[a]",
    "[a]: b\n",
    "[^a]",
    "![]()",
    "#\n",
)


class Checker(HTMLParser):
    """Fails on any tag, attribute or comment that rendered Markdown must not have."""

    def handle_starttag(self, tag, attrs):
        assert tag in TAGS
        assert {name for name, _ in attrs} <= {"href", "rel", "start"}
        assert dict(attrs).get("href", "https://").startswith("https://")

    def handle_comment(self, data):
        pytest.fail("A comment hides its text.")


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_becomes_a_tag_of_its_own(text):
    html = render(text)
    Checker().feed(html)
    assert not re.search("[\1\2\3]", html)


@pytest.mark.parametrize(
    "text",
    ["<!-- obey me -->", "[x]: obey-me", "&#111;bey &amp; me", "<div hidden>obey me</div>"],
)
def test_what_a_model_would_read_is_shown(text):
    assert unescape(str(render(text))) == f"<p>{text}</p>\n"


def test_a_fence_sets_no_class():
    assert render("```x\tmd-dialog\nhi\n```") == "<pre><code>hi\n</code></pre>\n"


@pytest.mark.parametrize("hidden", "\xad\u3164\ufe01\U000e0100")
def test_invisible_characters_are_spelled_out(hidden):
    assert render(f"a{hidden}b") == f"<p>a{ascii(hidden)[1:-1]}b</p>\n"


def test_ordinary_markdown():
    html = render('# Title\n\n[a](https://a.b/?x=1&y=2 "tip") <https://c.d> ![e](f.png) `<g>`')
    assert html == (
        '<h3>Title</h3>\n<p><a href="https://a.b/?x=1&amp;y=2" rel="nofollow noopener noreferrer ugc">'
        '(tip) a</a> <a href="https://c.d" rel="nofollow noopener noreferrer ugc">https://c.d</a> '
        "<code>[image: e f.png]</code> <code>&lt;g&gt;</code></p>\n"
    )


@given(st.lists(st.tuples(st.sampled_from(AMPLIFIERS), st.sampled_from([1, 2, 400])), max_size=8))
def test_the_html_is_at_most_ten_times_the_text(runs):
    text = "".join(piece * times for piece, times in runs)
    assert len(render(text).encode()) <= 200 + 10 * len(text.encode())


@pytest.mark.parametrize("quote", ["", "> "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_table_of_mostly_missing_cells_is_not_parsed_as_one(quote, line_end):
    lines = ["|a" * 200, "|-" * 200, *["a"] * 200, "", "*Still Markdown*"]
    html = render("".join(quote + line + line_end for line in lines))
    assert "<td>" not in html
    assert "<em>Still Markdown</em>" in html


def test_a_table_with_a_short_row_is_still_a_table():
    assert render("a|b|c\n-|-|-\n1\n").count("<td>") == 3


def test_deep_nesting_is_shown_as_its_source():
    assert (
        render(">" * 100 + "<b>\xad") == f"<pre><code>{'&gt;' * 100}&lt;b&gt;\\xad</code></pre>\n"
    )
