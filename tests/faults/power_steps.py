"""What the guest does between power cuts, as shell scripts, each with the state that it must lead to.

Every writer keeps to a top directory of its own, so nothing conflicts and each outcome is known.
"""

import hashlib
import random
from typing import Mapping, NamedTuple, Optional

KEPT, BRIEF, USER = "kept", "brief", "user"  # a session that stays open, one that each publish closes, and the checkout
SIZES = [20, 300, 4096, 9000, 70000]
LARGE_SIZE = 5 << 20  # a large snapshot takes another way to the disk than a small one
REMOVE_SANDBOXES = "ephrun sandbox ls --json | jq -r '.sandboxes[].id' | xargs -rn1 ephrun sandbox rm --force"


class File(NamedTuple):
    tag: str
    size: int  # 0 for a link to the tag
    mode: int = 0o644

    def script(self, path: str) -> str:
        if not self.size:
            return f"ln -s {self.tag} {path}"
        return f"printf %{self.size}s {self.tag} >{path}" + f"; chmod {self.mode:o} {path}" * (self.mode != 0o644)

    def summary(self) -> str:
        """As power.py's listing gives it."""
        if not self.size:
            return f"l {self.tag}"
        return f"{self.mode:o} {self.size} {hashlib.md5(self.tag.rjust(self.size).encode()).hexdigest()}"


Tree = Mapping[str, File]


class State(NamedTuple):
    head: Tree
    checkout: Tree
    sessions: Mapping[str, Tree] = {}
    publishes: tuple[str, ...] = ()  # their messages


class Step(NamedTuple):
    kind: str
    setup: str  # the power stays on during this
    before: State
    script: str  # this may be cut, and must bear being run again
    after: State
    unflushed: Optional[str] = None  # the session whose own directory the setup has changed and not flushed


def part(tree: Tree, writer: str) -> Tree:
    return {path: file for path, file in tree.items() if path.startswith(f"{writer}/")}


def with_part(tree: Tree, writer: str, source: Tree) -> Tree:
    return {**{path: file for path, file in tree.items() if not path.startswith(f"{writer}/")}, **part(source, writer)}


def write_script(files: Tree) -> str:
    directories = sorted({path.rpartition("/")[0] for path in files})
    return "; ".join([f"mkdir -p . {' '.join(directories)}", *(file.script(path) for path, file in files.items())])


def rewrite_script(tree: Tree, writer: str) -> str:
    return f"rm -rf {writer}; {write_script(part(tree, writer))}"


def flush_script(writer: str) -> str:
    """File by file: a sync of the file system would do the product's work for it."""
    return f"find {writer} ! -type l -exec sync . {{}} +"


def inside(session: str, script: str) -> str:
    return f"ephrun run -s {session} -- sh -ec '{script}'"


class Workload:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.count = 0

    def name(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def new_files(self, writer: str, count: int) -> dict[str, File]:
        return {f"{writer}/d{self.chance.randrange(3)}/{self.name('f')}":
                File(self.name("t"), self.chance.choice([0, *SIZES]), self.chance.choice([0o644, 0o644, 0o755]))
                for _ in range(count)}

    def edit(self, tree: Tree, writer: str) -> tuple[str, Tree]:
        """Edits, deletes, renames, changes a mode and adds; at times it renames a directory too."""
        files = dict(tree)
        own = self.chance.sample(sorted(part(tree, writer)), len(part(tree, writer)))
        regular = [path for path in own if files[path].size]
        scripts = []
        for path in regular[:2]:
            files[path] = files[path]._replace(tag=self.name("t"), size=self.chance.choice(SIZES))
            scripts.append(files[path].script(path))
        for path in regular[2:3]:
            files[path] = files[path]._replace(mode=files[path].mode ^ 0o111)
            scripts.append(f"chmod {files[path].mode:o} {path}")
        for path in regular[3:4]:
            target = f"{writer}/{self.name('r')}"
            files[target] = files.pop(path)
            scripts.append(f"mv {path} {target}")
        doomed = [path for path in own if path not in regular[:4]][:2]
        scripts.append(f"rm -f {' '.join(doomed)}")
        added = self.new_files(writer, 2)
        files = {path: file for path, file in files.items() if path not in doomed} | added
        scripts.append(write_script(added))
        if self.chance.random() < 0.25:
            old, new = min(added).rpartition("/")[0], f"{writer}/{self.name('m')}"
            files = {path.replace(f"{old}/", f"{new}/"): file for path, file in files.items()}
            scripts.append(f"mv {old} {new}")
        return "; ".join(scripts), files

    def project(self) -> tuple[str, State]:
        files = self.new_files(KEPT, 7) | self.new_files(BRIEF, 7) | self.new_files(USER, 7)
        return (f"{write_script(files)}; git init -q --template= -b main; git add -A\n"
                "git -c user.name=t -c user.email=t@example.org commit -qm start; sync -f ."), State(files, files)

    def keyed(self, command: str) -> str:
        return f"ephrun {command} --idempotency-key {self.name('k')}"

    def snapshot(self, state: State) -> Step:
        large = {f"{USER}/large": File(self.name("t"), LARGE_SIZE)}
        fresh = State({**state.checkout, **large}, {**state.checkout, **large})
        return Step("snapshot", f"{REMOVE_SANDBOXES}\n"
                    f"rm -f {USER}/large; {write_script(large)}; {flush_script(USER)}", fresh, "ephrun sync", fresh)

    def edit_session(self, state: State, session: str) -> tuple[str, State]:
        script, view = self.edit(state.sessions.get(session, state.head), session)
        return script, state._replace(sessions={**state.sessions, session: view})

    def write(self, state: State) -> Step:
        """The power fails only once the session's own fsync has returned."""
        session = BRIEF if BRIEF not in state.sessions else KEPT
        script, after = self.edit_session(state, session)
        return Step("write", inside(session, f"{script}; {flush_script(session)}"), after, ":", after)

    def publish_from(self, state: State, session: str, kind: str, flag: str) -> Step:
        script, before = self.edit_session(state, session)
        message = self.name("p")
        after = State(with_part(state.head, session, before.sessions[session]), state.checkout,
                      {name: view for name, view in before.sessions.items() if flag or name != session},
                      (*state.publishes, message))
        return Step(kind, inside(session, script), before,
                    self.keyed(f"publish {session} {flag} --allow-revert -m {message}"), after, session)

    def publish(self, state: State) -> Step:
        return self.publish_from(state, BRIEF, "publish", "")

    def keep(self, state: State) -> Step:
        return self.publish_from(state, KEPT, "keep", "--keep")

    def apply(self, state: State) -> Step:
        return Step("apply", ":", state, self.keyed("apply"), state._replace(checkout=state.head))

    def sync(self, state: State) -> Step:
        script, checkout = self.edit(state.checkout, USER)
        after = state._replace(head=with_part(state.head, USER, checkout), checkout=checkout)
        return Step("sync", f"{script}; {flush_script(USER)}", after, self.keyed("sync"), after)

    def update(self, state: State) -> Step:
        view = with_part(state.head, KEPT, state.sessions[KEPT])
        return Step("update", ":", state, self.keyed(f"update {KEPT}"),
                    state._replace(sessions={**state.sessions, KEPT: view}))

    def squash(self, state: State) -> Step:
        return Step("squash", ":", state, f"{self.keyed('squash')}; {self.keyed('gc')}", state)

    def checkpoint(self, state: State) -> Step:
        return Step("checkpoint", ":", state, self.keyed(f"checkpoint {KEPT}"), state)
