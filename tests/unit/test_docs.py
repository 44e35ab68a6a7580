import re
from functools import cache
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from scripts.generate_docs import DOCS, outdated

PAGES = sorted([*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")])


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    for token in (one for block in tokens(page) for one in (block, *(block.children or ()))):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type.startswith("html"):
            yield from re.findall(r'(?:src|href)="([^"]+)"', token.content)


def anchors(page):
    """As GitHub makes them of the headings."""
    blocks = tokens(page)
    titles = (blocks[at + 1].children for at, block in enumerate(blocks) if block.type == "heading_open")
    texts = ("".join(part.content for part in title).lower() for title in titles)
    return {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts}


def local_links():
    for page in PAGES:
        for link in map(urlsplit, links(page)):
            if not link.scheme:
                yield page, (page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment


def test_the_generated_tables_and_schema_are_current():
    assert [path.name for path in outdated()] == [], "run `make docs`"


def test_every_link_and_anchor_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in local_links()
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    listed = {target for page, target, _ in local_links() if page.name == "README.md"}
    assert [page.name for page in PAGES if page.resolve() not in listed] == ["README.md"]
