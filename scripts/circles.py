"""Fails if C files include one another in a circle. A header and its source count as one."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path


def main(paths: list[str]) -> str | None:
    includes: dict[Path, set[Path]] = defaultdict(set)
    for path in map(Path, paths):
        module = path.with_suffix("")
        for name in re.findall(r'^\s*#\s*include\s*"(.+)"', path.read_text(), re.MULTILINE):
            includes[module] |= {Path(name).with_suffix("")} - {module}
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        return "A circle of includes: " + " -> ".join(map(str, reversed(error.args[1])))
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
