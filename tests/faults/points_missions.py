"""Scenarios for missions. These go on by themselves after the call, so each is driven to its end before it is judged.

    scenario.prepare(instance)
    try: scenario.drive(instance), with the fault
    scenario.drive(instance), with the same keys, and then scenario.verify(instance)
"""

from typing import Any, Callable, NamedTuple

from model import Answer, Instance, eventually, expect
from model_scenarios import KEY, START, State, difference, edited, observe

FOR_EVER_MS = 10**9
# The agent is a shell. Its home outlasts every session, so it also counts the runs whose work was lost.
SETTINGS = "[agent sh]\ncommand = sh -ec\n"
ONE_TURN = ["message", "message", "result"]


def task(word: str) -> str:
    return f"echo {word} >>~/runs; echo {word} >>count; echo done"


def set_up(instance: Instance) -> None:
    instance.state.mkdir(mode=0o700, exist_ok=True)
    (instance.state / "ephrun.conf").write_text(SETTINGS)
    instance.create_project(START)


def finish(instance: Instance, answer: Answer) -> Answer:
    mission: Answer = instance.call("mission.wait", mission_id=answer["mission"]["id"])["mission"]
    return mission


def run_mission(instance: Instance, **params: Any) -> Answer:
    return finish(instance, instance.call("mission.start", agent="sh", prompt=task("first"), session="m",
                                          idempotency_key=KEY, **params))


def the_mission(instance: Instance) -> Answer:
    missions = instance.call("mission.ls")["missions"]
    expect(len(missions) == 1, f"there is not one mission: {missions}")
    return dict(missions[0])


def expect_directories(instance: Instance, *wanted: str) -> None:
    """A new supervisor removes debris while it already serves."""
    eventually(lambda: tuple(path.name for path in (instance.state / "missions").iterdir()) == wanted,
               "a directory has no mission, or a mission no directory")


def expect_outcome(instance: Instance, reason: str, words: list[str], state: State) -> None:
    mission = the_mission(instance)
    events = instance.call("mission.logs", mission_id=mission["id"])["events"]
    wrong = difference({"end": ("completed", reason), "runs": words, "events": ONE_TURN * len(words)}, {
        "end": (mission["status"], mission.get("reason")),
        "runs": (instance.state / "missions" / mission["id"] / "home/runs").read_text().split(),
        "events": [event["type"] for event in events],
    }) + difference(state, observe(instance))
    expect(not wrong, "\n".join([str(mission), *wrong]))
    expect_directories(instance, mission["id"])


def plan_project(instance: Instance) -> None:
    set_up(instance)
    instance.call("project.create", slug="p", merge_authority="full")
    instance.call("project.plan", slug="p", task_key="t", acceptance_command="grep first count")


def attempt_track(instance: Instance) -> None:
    run_mission(instance, slug="p", track="t")
    instance.call("project.tasks", slug="p", wait_ms=FOR_EVER_MS)


def verify_track(instance: Instance) -> None:
    expect_outcome(instance, "published", ["first"], State(edited({"count": "first"}), closed=("m",), publishes=1))
    tasks = instance.call("project.tasks", slug="p", task_key="t")
    expect(tasks["satisfied"] and len(tasks["receipts"]) == 1, f"the track has not one good receipt: {tasks}")


def leave_for_review(instance: Instance) -> None:
    set_up(instance)
    run_mission(instance)


def follow_up(instance: Instance) -> None:
    finish(instance, instance.call("mission.send", mission_id=the_mission(instance)["id"], text=task("second"),
                                   idempotency_key="another"))


def verify_follow_up(instance: Instance) -> None:
    expect_outcome(instance, "review", ["first", "second"], State(sessions={"m": edited({"count": "first\nsecond"})}))


def publish_mission(instance: Instance) -> None:
    set_up(instance)
    (instance.directory / "mission").write_text(run_mission(instance, publish=True)["id"])


def remove(instance: Instance) -> None:
    instance.call("mission.rm", mission_id=(instance.directory / "mission").read_text(), idempotency_key="another")


def verify_removal(instance: Instance) -> None:
    expect(not instance.call("mission.ls")["missions"], "the mission is still there")
    expect_directories(instance)


def set_controller(instance: Instance) -> None:
    set_up(instance)
    instance.call("project.create", slug="p")
    instance.call("project.controller", slug="p", command=(
        f"ephrun mission start --agent sh --idempotency-key {KEY} true >&2 && echo '[CTRL: p | mode=blocked:busy]'"))


def wake_controller(instance: Instance) -> None:
    instance.call("project.say", slug="p", text="go", idempotency_key=KEY)
    instance.call("project.show_controller", slug="p", wait_ms=FOR_EVER_MS)
    instance.call("mission.wait", mission_id=the_mission(instance)["id"])
    instance.call("project.show_controller", slug="p", wait_ms=FOR_EVER_MS)


def verify_controller(instance: Instance) -> None:
    shown = instance.call("project.show", slug="p")
    senders = [delivery["from"] for delivery in instance.call("project.log", slug="p")["deliveries"]]
    expect(shown["controller"]["failures"] == 0 and shown["project"].get("blocker") == "busy", f"it failed: {shown}")
    expect(senders.count("user") == senders.count("mission") == 1, f"a delivery is lost or doubled: {senders}")


class MissionScenario(NamedTuple):
    name: str
    prepare: Callable[[Instance], None]
    drive: Callable[[Instance], None]
    verify: Callable[[Instance], None]


MISSION_SCENARIOS = {scenario.name: scenario for scenario in [
    MissionScenario("mission-track", plan_project, attempt_track, verify_track),
    MissionScenario("mission-send", leave_for_review, follow_up, verify_follow_up),
    MissionScenario("mission-rm", publish_mission, remove, verify_removal),
    MissionScenario("controller", set_controller, wake_controller, verify_controller),
]}
