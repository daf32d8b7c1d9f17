"""Writes what a hostile guest might answer to a sync, in the frames of src/fleet/driver/wire/frames.h.

Each argument is one entry: file:PATH, directory:PATH, link:PATH:TARGET, gone:PATH, or huge:PATH for a file whose few
bytes each take a block.
"""

import struct
import sys

APPLIED, DIRECTORY, LINK, FILE, CONTENT, FILE_END, GONE, DONE = range(3, 11)


def text(value: str) -> bytes:
    return struct.pack("I", len(value.encode())) + value.encode() + b"\0"


def frame(kind: int, payload: bytes = b"") -> None:
    sys.stdout.buffer.write(struct.pack("II", kind, len(payload)) + payload)


def main() -> None:
    frame(APPLIED)
    for kind, path, *target in (argument.split(":") for argument in sys.argv[1:]):
        if kind in ("file", "huge"):
            frame(FILE, text(path) + struct.pack("=IQ", 0o6755, 0))
            frame(CONTENT, struct.pack("Q", 0) + b"hostile\n")
            for _ in range(80_000 if kind == "huge" else 0):
                frame(CONTENT, struct.pack("Q", 1) + b"x")
            frame(FILE_END, struct.pack("Q", 8))
        elif kind == "directory":
            frame(DIRECTORY, text(path) + struct.pack("I", 0))
        else:
            frame(LINK if target else GONE, b"".join(text(part) for part in (path, *target)))
    frame(DONE)


if __name__ == "__main__":
    main()
