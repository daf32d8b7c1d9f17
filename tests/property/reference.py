"""The reference that ephrun is compared with: the real `git merge` and `git apply`, in a plain directory."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from files import File, Files, Mismatch, differing, is_within, read_directory

MARKER = re.compile(rb"^(<{7}|>{7}) [^\r\n]*", re.MULTILINE)


class GitCrashed(Exception):
    """Some tangles of renames trip git's own assertions, and leave nothing to compare with."""


@dataclass
class Merge:
    files: Files
    clean: bool = True
    # Where git stopped, and every path that a rename or a directory ties to those.
    tangled: set[str] = field(default_factory=set)
    # Each conflict concerns one file, which has the same name on both sides.
    simple: bool = True


def without_labels(files: Files) -> Files:
    return {path: File(file.mode, MARKER.sub(rb"\1", file.data)) for path, file in files.items()}


class Git:
    def __init__(self, directory: Path, environment: dict[str, str]) -> None:
        self.directory = directory
        self.environment = environment
        directory.mkdir()
        self.run("init", "-q", "--template=")

    def attempt(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", *arguments], cwd=self.directory, env=self.environment, input=given,
                              capture_output=True, check=False)

    def run(self, *arguments: str, given: bytes = b"") -> list[str]:
        done = self.attempt(*arguments, given=given)
        if done.returncode != 0:
            raise RuntimeError(f"git {' '.join(arguments)}: {done.stderr.decode(errors='replace')}")
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def load(self, base: Files, ours: Files, theirs: Files) -> None:
        """Makes the three branches, and checks out ours."""
        stream = b""
        for branch, files in ((b"base", base), (b"ours", ours), (b"theirs", theirs)):
            stream += b"commit refs/heads/%s\ncommitter t <t@example.org> 0 +0000\n" % branch
            stream += b"data %d\n%s\n" % (len(branch), branch)
            stream += b"" if branch == b"base" else b"from refs/heads/base\ndeleteall\n"
            for path, file in files.items():
                stream += b"M %s inline %s\ndata %d\n%s\n" % (file.mode.encode(), os.fsencode(path), len(file.data),
                                                              file.data)
        self.run("fast-import", "--quiet", "--force", given=stream)
        self.run("checkout", "-qf", "--detach", "ours")
        self.run("clean", "-qfdx")

    def merge(self, base: Files, ours: Files, theirs: Files) -> Merge:
        if base in (ours, theirs):
            return Merge(dict(theirs if base == ours else ours))
        self.load(base, ours, theirs)
        done = self.attempt("merge", "--no-commit", "theirs")
        if done.returncode < 0:
            raise GitCrashed(done.stderr.decode(errors="replace").strip())
        if done.returncode > 1:
            raise RuntimeError(f"git merge: {done.stderr.decode(errors='replace')}")
        merge = Merge(read_directory(self.directory), clean=done.returncode == 0)
        if not merge.clean:
            unmerged = set(self.run("diff", "-z", "--name-only", "--diff-filter=U"))
            moved = b"directory rename" in done.stdout or b"file location" in done.stdout
            changed = differing(base, ours) | differing(base, theirs)
            # Git does not list the paths that have a part in a directory's move.
            merge.tangled = changed | unmerged if moved else self.tangle(unmerged, changed)
            merge.simple = (not moved and merge.tangled == unmerged
                            and all(path in ours or path in theirs for path in unmerged)
                            and not re.search(rb"CONFLICT \((?!content|add/add|modify/delete)", done.stdout))
        return merge

    def tangle(self, unmerged: set[str], changed: set[str]) -> set[str]:
        ties = [{a, b} for a in changed for b in changed if a != b and is_within(a, b)]
        ties += [{path, re.sub(r"~(HEAD|theirs)(_\d+)?$", "", path)} for path in unmerged]
        for side in ("ours", "theirs"):
            words = self.run("diff", "-z", "--name-status", "-M", "--diff-filter=R", "base", side)
            ties += [set(pair) for pair in zip(words[1::3], words[2::3])]
        tangled = set(unmerged)
        while more := [tie for tie in ties if tie & tangled and not tie <= tangled]:
            tangled.update(*more)
        return tangled

    def apply(self, files: Files, patch: bytes) -> Files:
        if not patch:
            return files
        self.load(files, files, files)
        done = self.attempt("apply", "--whitespace=nowarn", given=patch)
        if done.returncode != 0:
            raise Mismatch(f"git does not take the patch: {done.stderr.decode(errors='replace')}")
        return read_directory(self.directory)
