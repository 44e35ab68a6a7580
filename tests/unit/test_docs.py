import re

from scripts.generate_docs import DOCS, outdated


def test_the_generated_tables_and_schema_are_current():
    assert [path.name for path in outdated()] == [], "run `make docs`"


def test_links_between_pages_lead_somewhere():
    broken = [
        f"{page.name}: {target}"
        for page in (DOCS.parent / "README.md", *DOCS.glob("*.md"))
        for target in re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+)[#)]", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []
