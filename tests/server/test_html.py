"""HTML is cut into runs, and put together again."""

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtsmt.server.html import Html
from nmtsmt.text.faithful import Keeper

KEPT = '<img kept="0"/>'


@pytest.mark.parametrize(
    ("html", "parts"),
    [
        ("<ul>\n <li> one\n\t two </li><li>3<br>four</ul>", ["one two", "four"]),
        ('see <a href="x">this</a>', ['see <a href="x">this</a>']),
        ("see <A b c='>'>this</A >", ['see <a kept="0">this</a>']),
        ("&iquest;a&#xF1;o &lt;b&gt;&nbsp;&copy; l&#39;eau", ["¿año &lt;b&gt;&nbsp;&copy; l'eau"]),
        ("R&D < 3", ["R&amp;D &lt; 3"]),
        ("<style>a{}</style><SCRIPT>a<b; '</p>x'</Script >end<!-- <p>note -->", ["end"]),
        ("<textarea><p>x</textarea><pre>a <b>b</b></pre><title>T</title>", ["T"]),
        ("run <code>a <b>b</b></code> now", [f"run {KEPT} now"]),
        ("<span translate='NO'>a<span>b</span>c</span> d", [f"{KEPT} d"]),
        ('<div class="a notranslate"><div>a</div>b</div>c', ["c"]),
        ('<p class="notranslate-x" title="translate=no">a', ["a"]),
        ("<html translate=no>a<p translate=yes>b</p>c", ["b"]),
        ("<li translate=no>a<li>b<tr translate=no><td>c<tr><td>d", ["b", "d"]),
        ("<li translate=no><p>a<li>b", ["b"]),
        ("<a translate=no href=x/>a</a><hr>b", ["b"]),
        ("<input translate=no>a", [f"{KEPT}a"]),
        ('a <b c="d>e', ["a"]),
    ],
)
def test_what_is_translated(html, parts):
    assert Html(html).parts == parts


def test_a_translation_cannot_add_or_lose_markup():
    page = Html("<p> <I>one <b>two</b></I> </p>")
    moved = '<i kept="0"><b>dos</b> <script>&uno</i>'
    assert page.join([moved]) == "<p> <I><b>dos</b> &lt;script>&amp;uno</I> </p>"
    assert page.join(["uno <b>dos"]) == "<p> <I>uno dos<b></b></I> </p>"


TAGS = [
    *("<p>", "</p>", "<b>", "</b>", "<A x='>'>", "</A>", "<br/>", "<img src=a>", "<my-tag>"),
    *('<i translate="no">', "</i>", "<code>", "</code>", "<kbd translate>", '<a href="%s {0}">'),
]
WORDS = ["word ", "x", ". ", "&amp;", "&copy;", "é", "1"]
pages = st.lists(st.sampled_from(TAGS + WORDS), max_size=15).map("".join)
scraps = st.sampled_from([*TAGS, *"<>/!-=\"' \n&#;a?İ", "<!--", "<script>", "<![CDATA[", "&#0;"])


@settings(max_examples=300)
@given(pages)
def test_a_page_comes_back_and_a_translator_protects_all_its_tags(html):
    page = Html(html)
    assert page.join(page.parts) == html
    for part in page.parts:
        spans = "".join(Keeper("es", "pt").spans(part))
        assert spans.count("<") == part.count("<")


def tags_of(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = parser.handle_endtag = lambda name, *_: found.append(name)
    parser.feed(html)
    return sorted(found)


@settings(max_examples=300)
@given(pages, st.lists(scraps).map("".join))
def test_the_tags_are_the_sources_whatever_a_model_writes(html, answer):
    page = Html(html)
    assert tags_of(page.join([answer] * len(page.parts))) == tags_of(html)
