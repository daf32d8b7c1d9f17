"""Checks that the C files named as arguments, from the project's root, include only the parts that they may know."""

import re
import sys
from pathlib import Path
from typing import Iterator, Optional

FRONT_END = {"src/base", "src/catalog", "src/client"}
CORE = {"src/base", "src/catalog", "runtime", "overlay", "netns"}
ABOVE_CORE = {"src/base", "src/catalog", "src/supervisor"}

# What each part may include, besides its own headers.
MAY_KNOW: dict[str, set[str]] = {
    "src/base": set(),
    "runtime": {"src/base"},
    "overlay": {"src/base"},
    "netns": {"src/base"},
    "src/catalog": {"src/base"},
    "src/client": {"src/base", "src/catalog"},
    "src/cli": FRONT_END | {"mcp"},
    "mcp": FRONT_END,
    "src/supervisor": CORE,
    "src/mission": CORE | ABOVE_CORE,
    "src/fleet": CORE | ABOVE_CORE | FRONT_END,
    "src/http": CORE | ABOVE_CORE | FRONT_END | {"mcp"},
}
MAY_KNOW["tests"] = set(MAY_KNOW)

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def part_of(path: str) -> Optional[str]:
    return next((part for part in MAY_KNOW if path.startswith(part + "/")), None)


def faults(path: str) -> Iterator[str]:
    own = part_of(path)
    if not own:
        yield f"{path}: lies in no known part; add its directory to MAY_KNOW in {sys.argv[0]}"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if not include:
            continue
        bracket, header = include.groups()
        other = part_of(header)
        if ".." in header.split("/") or (bracket == '"' and not other):
            yield f"{path}:{number}: name {header} by its whole path from the project's root"
        elif other and other != own and other not in MAY_KNOW[own]:
            yield f"{path}:{number}: {own} must not include {header}: it may not know {other}"


def main() -> int:
    found = [fault for path in sys.argv[1:] for fault in faults(path)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
