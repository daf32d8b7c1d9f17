"""Kills the supervisor, an init, a client or a helper at each named point that each scenario passes.

A first run of a scenario shows which points those are. The short form tries a seeded sample, and each point that only
missions pass.
"""

import collections
import concurrent.futures
import random
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Union

import failing
from model import Broken, Instance, Lost, Refused, eventually, expect, kill, kind_parser, temporary_instance
from model_processes import CLIENT, HELPER, INIT, SUPERVISOR, Family
from model_scenarios import BY_NAME, KEY, Scenario
from points_board import ACTION_HOLD, ACTION_KILL_HELPER, ANY_POINT, Board, declared_points
from points_missions import MISSION_SCENARIOS, MissionScenario

EXIT_SKIPPED = 77
SHORT_FORM_TRIALS = 20
POINTS_WITH_HELPERS = ("git.", "rename.")
# The supervisor dies again, at some point of its recovery or of the retry.
SUPERVISOR_TWICE = "supervisor, twice"
# The command line is given no key, and has to get the call through by itself.
SUPERVISOR_UNDER_CLIENT = "supervisor, under a client"


class Trial(NamedTuple):
    scenario: str
    victim: str
    point: str
    occurrence: int
    second: int = 0  # how many points the next supervisor passes


# Tried whatever the seed: the freeze that closes a session whose checked work is already published.
WEAK_SPOTS = [Trial("publish-check", INIT, "init.freezing", 3)]


def succeeds(action: Callable[[], object]) -> bool:
    try:
        action()
    except (Lost, Refused):
        return False
    return True


def plan(scenario: Scenario, trail: list[str], chance: random.Random) -> Iterator[Trial]:
    passes: collections.Counter[str] = collections.Counter()
    for point in trail:
        passes[point] += 1
        trial = Trial(scenario.name, SUPERVISOR, point, passes[point])
        yield trial
        yield trial._replace(victim=SUPERVISOR_TWICE, second=chance.randint(1, len(trail)))
        if point.startswith(POINTS_WITH_HELPERS):
            yield trial._replace(victim=HELPER)
    # These others hear nothing of the supervisor's single steps, so one pass through each point is enough.
    for point, count in passes.items():
        for victim in ([] if scenario.own_command else [INIT, CLIENT]) + [SUPERVISOR_UNDER_CLIENT] * scenario.resent:
            yield Trial(scenario.name, victim, point, chance.randint(1, count))


def plan_mission(scenario: MissionScenario, trail: list[str], long: bool, covered: set[str]) -> Iterator[Trial]:
    """The short form leaves out the points that are @covered."""
    for point, count in collections.Counter(trail).items():
        for occurrence in range(count if long else point not in covered):
            yield Trial(scenario.name, SUPERVISOR, point, occurrence + 1)


class Bench:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.family = Family()
        self.board = Board()
        self.threads = concurrent.futures.ThreadPoolExecutor(1)
        self.reached: set[str] = set()
        self.kills: collections.Counter[str] = collections.Counter()

    def take_trail(self) -> list[str]:
        trail = self.board.take_trail()
        self.reached.update(trail)
        return trail

    def prepare(self, scenario: Union[Scenario, MissionScenario], instance: Instance) -> None:
        instance.variables = self.board.variables
        scenario.prepare(instance)
        self.take_trail()

    def discover(self, scenario: Scenario) -> list[str]:
        with temporary_instance(self.program, Path(tempfile.mkdtemp())) as instance:
            self.prepare(scenario, instance)
            status, output = instance.cli(*scenario.command_line(KEY))
            expect(status == 0, f"{scenario.name} fails with no fault: {output}")
            trail = self.take_trail()
            instance.kill_supervisor()
            instance.sessions()
            self.take_trail()
        return trail

    def discover_mission(self, scenario: MissionScenario) -> list[str]:
        with temporary_instance(self.program, Path(tempfile.mkdtemp())) as instance:
            self.prepare(scenario, instance)
            scenario.drive(instance)
            trail = self.take_trail()
            scenario.verify(instance)
        return trail

    def strike(self, role: str, point: str, occurrence: int, action: Callable[[], bool]) -> bool:
        """Kills all of that role once the action has come to the point. Gives what the action does."""
        self.board.arm(point, occurrence, ACTION_KILL_HELPER if role == HELPER else ACTION_HOLD)
        try:
            outcome = self.threads.submit(action)
            eventually(lambda: self.board.is_sprung() or outcome.done(), "the call hangs")
            if self.board.is_sprung():
                victims = [] if role == HELPER else self.family.living()[role]
                self.kills[role] += role == HELPER or sum(map(kill, victims)) > 0
        finally:
            self.board.disarm()
        return outcome.result()

    def try_mission(self, trial: Trial) -> None:
        scenario = MISSION_SCENARIOS[trial.scenario]
        with temporary_instance(self.program, Path(tempfile.mkdtemp())) as instance:
            self.prepare(scenario, instance)
            self.strike(SUPERVISOR, trial.point, trial.occurrence, lambda: succeeds(lambda: scenario.drive(instance)))
            scenario.drive(instance)
            scenario.verify(instance)
            instance.check_store()
        self.take_trail()
        self.family.living()

    def try_one(self, trial: Trial) -> None:
        scenario = BY_NAME[trial.scenario]
        role = trial.victim.partition(",")[0]
        with temporary_instance(self.program, Path(tempfile.mkdtemp())) as instance:
            def call() -> bool:
                return succeeds(lambda: scenario.act(instance))

            def command() -> bool:
                return instance.cli(*scenario.command_line(KEY))[0] == 0

            def command_without_key() -> bool:
                status, output = instance.cli(*scenario.command_line(None))
                expect(status == 0, f"the client did not get its call through: {output}")
                return True

            self.prepare(scenario, instance)
            if trial.victim == SUPERVISOR_UNDER_CLIENT:
                self.strike(role, trial.point, trial.occurrence, command_without_key)
                scenario.expect_state(instance, "after the client's own retry", scenario.after)
                return
            uses_client = role == CLIENT or trial.point.startswith("client.")
            acknowledged = self.strike(role, trial.point, trial.occurrence, command if uses_client else call)
            if trial.second:
                acknowledged |= self.strike(role, ANY_POINT, trial.second, call)
            elif role == SUPERVISOR:
                scenario.expect_mended(instance)
            if role == HELPER and scenario.own_command:
                # The call succeeds even if its publish does not.
                failing.verify(scenario, instance, acknowledged=False)
                return
            # What a dead client asked for may still be under way.
            scenario.verify(instance, acknowledged, commands_live=role != INIT,
                            look=not trial.second and not uses_client)
        self.take_trail()
        self.family.living()


def main() -> int:
    parser = kind_parser(__doc__)
    parser.add_argument("--scenario", action="append", choices=[*BY_NAME, *MISSION_SCENARIOS],
                        help="try this one alone")
    parser.add_argument("--victim", action="append", help="kill this one alone")
    options = parser.parse_args()
    declared = declared_points(options.program)
    if not declared:
        print("the build has no fault points: configure it with --enable-fault-points")
        return EXIT_SKIPPED
    chance = random.Random(options.seed)
    bench = Bench(options.program)
    trials = [trial for name in options.scenario or BY_NAME if name in BY_NAME
              for trial in plan(BY_NAME[name], bench.discover(BY_NAME[name]), chance)
              if not options.victim or trial.victim in options.victim]
    if not options.long:
        trials = chance.sample(trials, min(len(trials), SHORT_FORM_TRIALS))
    if not options.scenario and not options.victim:
        trials += WEAK_SPOTS
    for name, scenario in MISSION_SCENARIOS.items():
        if name in (options.scenario or [name]) and SUPERVISOR in (options.victim or [SUPERVISOR]):
            covered = set(bench.reached)
            trials += plan_mission(scenario, bench.discover_mission(scenario), options.long, covered)
    failures = 0
    for trial in trials:
        try:
            (bench.try_one if trial.scenario in BY_NAME else bench.try_mission)(trial)
        except (Broken, Lost, Refused) as failure:
            failures += 1
            print(f"{trial}: {failure}", flush=True)
    unreached = set() if options.scenario else declared - bench.reached
    if unreached:
        print(f"no scenario reaches {', '.join(sorted(unreached))}")
    kills = ", ".join(f"{role} {count}" for role, count in bench.kills.most_common())
    print(f"{len(declared)} points, {len(trials)} trials, {failures} failed; killed: {kills}")
    return 1 if failures or unreached else 0


if __name__ == "__main__":
    sys.exit(main())
