"""Kills the supervisor, inits, gateways, helpers and clients at random, while workers publish and check their work.

The seed fixes what is chosen; the moments depend on the machine too.
"""

import collections
import os
import random
import tempfile
import time
from pathlib import Path

from kills_load import Load, User, Waiter, Worker, Writer, first_files, writer_names
from model import expect, kill, kind_parser, temporary_instance
from model_processes import CLIENT, GATEWAY, HELPER, INIT, SUPERVISOR, Family

SHORT_FORM_KILLS = 120
LONG_FORM_KILLS = 10000
# An instance serves this many, so that a first snapshot is among what is killed, and the store is verified often.
KILLS_OF_AN_INSTANCE = 500
# Helpers and clients are there only now and then.
WEIGHTS = {SUPERVISOR: 8, INIT: 5, GATEWAY: 1, HELPER: 30, CLIENT: 3}
# After this share of the kills the next comes at once, while the last is still being recovered from.
QUICK_SHARE = 0.3


class Killer:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.family = Family()
        self.kills: collections.Counter[str] = collections.Counter()
        self.in_operations = 0

    def wait_for_moment(self, load: Load) -> None:
        """By the load's progress rather than the clock, so that a slow machine gets as much done between kills."""
        if self.chance.random() > QUICK_SHARE:
            with load.progress:
                until = load.done.total() + self.chance.randint(1, 3)
                load.progress.wait_for(lambda: load.stopping or load.done.total() >= until)
        time.sleep(self.chance.random() * 0.015)

    def strike(self, load: Load, spares_inits: bool) -> None:
        living = self.family.living()
        roles = [role for role, pids in living.items() if pids and not (spares_inits and role in (INIT, HELPER))]
        if not roles:
            return
        role = self.chance.choices(roles, [WEIGHTS[role] for role in roles])[0]
        busy = load.in_flight > 0
        load.init_kills += role in (INIT, HELPER)
        if kill(self.chance.choice(living[role])):
            self.kills[role] += 1
            self.in_operations += busy
        load.init_kills += role in (INIT, HELPER)


def expect_history(load: Load) -> None:
    revisions = load.instance.call("history", limit=100000)["revisions"]
    made = collections.Counter(each["message"] for each in revisions if each["kind"] == "publish")
    told = collections.Counter(load.messages)
    expect(made == told, f"publishes that are missing: {told - made}; done twice, or unasked: {made - told}")


def endure(program: Path, killer: Killer, kills: int, seed: int) -> Load:
    with temporary_instance(program, Path(tempfile.mkdtemp())) as instance:
        instance.create_project(first_files())
        load = Load(instance)
        user = User(load, "user", seed)
        workers: list[Worker] = [user, Waiter(load, "waiter", seed),
                                 *(Writer(load, name, seed) for name in writer_names())]
        for worker in workers:
            worker.thread.start()
        try:
            while killer.kills.total() < kills and not load.stopping:
                killer.wait_for_moment(load)
                # Only then can a command be held to go on.
                killer.strike(load, spares_inits=killer.kills.total() // 60 % 3 == 0)
        finally:
            with load.progress:
                load.stopping = True
                load.progress.notify_all()
            for worker in workers:
                worker.thread.join()
        for worker in workers:
            if worker.failure:
                raise worker.failure
        user.look_at_head()
        user.apply()
        expect_history(load)
        instance.check_store()
    killer.family.living()
    return load


def main() -> None:
    parser = kind_parser(__doc__)
    parser.add_argument("--kills", type=int, help="how many")
    options = parser.parse_args()
    kills = options.kills or (LONG_FORM_KILLS if options.long else SHORT_FORM_KILLS)
    killer = Killer(options.seed)
    done: collections.Counter[str] = collections.Counter()
    cut_short = 0
    while (so_far := killer.kills.total()) < kills:
        load = endure(options.program, killer, min(kills, so_far + KILLS_OF_AN_INSTANCE), options.seed + so_far)
        done += load.done
        cut_short += load.cut_short
        print(f"{killer.kills.total()} kills, {done['publish']} publishes", flush=True)
    expect(done["publish"] * 20 >= kills, f"the load got only {done['publish']} publishes through")
    for title, counts in (("killed", killer.kills), ("acknowledged", done)):
        print(f"{title}: {', '.join(f'{name} {count}' for name, count in counts.most_common())}")
    print(f"{killer.in_operations} kills came while a call was under way, and {cut_short} calls were cut short;"
          f" {sum(os.times()[:4]):.0f} CPU seconds")


if __name__ == "__main__":
    main()
