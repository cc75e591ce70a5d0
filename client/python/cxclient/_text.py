"""Finds the names in a caller's text, so that no argument is ignored, or written in vain."""

import functools
import re
from typing import NamedTuple

_TOKEN = re.compile(r"""#.*|'[^'\n]*'|"[^"\n]*"|\.[ \t]*[A-Za-z_]\w*|\w+|[=!<>]=|\S|\n""")


class Names(NamedTuple):
    used: frozenset[str]
    written: frozenset[str]


@functools.lru_cache(256)
def names_in(text: str) -> Names:
    """Not those of functions, members or keywords."""
    tokens = [token for token in _TOKEN.findall(text) if token[0] != "#"]
    used, written, depth, target_depth = set(), set(), 0, 0
    for before, token, after in zip([";", *tokens], tokens, [*tokens[1:], ";"], strict=False):
        depth += (token in "([") - (token in ")]")
        if depth == 0 and token in ";\n":
            target_depth = 0
        elif before == ".at" and token == "(":
            target_depth = 1
        elif token == "=" or (token == "," and depth == target_depth == 1):
            target_depth = -1
        elif token.isidentifier() and after != "(" and not (depth and after == "="):
            used.add(token)
            if depth == target_depth:
                written.add(token)
    return Names(frozenset(used), frozenset(written))
