"""Finds the examples and headings in the README and the manual."""

import re
from typing import NamedTuple

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class Example(NamedTuple):
    place: str
    language: str
    code: str

    def promised_output(self):
        """What the comments after its `print`s and `printf`s say that they print."""
        return re.findall(
            r"^ *printf?\(.*\);? +(?:# |/\* )(.*?)(?: for .*)?(?: \*/)?$", self.code, re.M
        )


def examples_in(page):
    text = page.read_text()
    return [
        Example(f"{page.name}:{len(text[: block.start()].splitlines()) + 1}", block[1], block[2])
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)
    ]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", text).strip().lower().replace(" ", "-") for text in headings}
