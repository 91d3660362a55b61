"""The manual's pages, links and examples."""

import re

from harness import ROOT


def pages_in(folder):
    return [folder / "README.md", folder / "bench/README.md", *sorted(folder.glob("docs/*/*.md"))]


PAGES = pages_in(ROOT)


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples(page, language):
    return [text for marked, text in blocks(page) if marked == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(folder):
    broken = []
    for page in pages_in(folder):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    return broken


def table_rows(page, heading):
    """The cells, with no backticks, of each table whose heading begins so."""
    tables = re.findall(
        rf"^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.M
    )
    lines = "".join(tables).replace("`", "").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
