"""The kitchen: the published agents, the scripted cooks and their coach, and speed. See docs/results/kitchen.md.

`published` needs the agents in ../shared/reference/kitchen, and `speed` needs JaxMARL, from peers.txt.
"""

import statistics
from typing import Any

import numpy as np
from harness import SHARED, Rows, entry, main, needs, on_cores, sized, timed
from speed import BATCH, ROUNDS, batch_run, overcooked_run

import agents
import coach
import teamenvs
from agents.scripted.population import partners_in_turn
from teamenvs.families.kitchen.needs import NEEDED, POINTLESS

# Each layout's name in JaxMARL, and what the study's pairs of people earned in 400 steps.
LAYOUTS = {
    "cramped_room": ("cramped_room", 117),
    "asymmetric_advantages": ("asymm_advantages", 174),
    "coordination_ring": ("coord_ring", 101),
    "forced_coordination": ("forced_coord", 113),
    "counter_circuit": ("counter_circuit", 80),
}
NAMES = list(LAYOUTS)[: sized(5, 1)]
KINDS = ("ppo_sp", "ppo_bc", "pbt")
STEPS = sized(400, 40)


def published() -> Rows:
    """Each cell is the mean reward beside `ppo_sp`, `ppo_bc` and `pbt` in seat 1."""
    needs(folder := SHARED / "reference" / "kitchen")
    layouts, episodes = sized(["cramped_room", "coordination_ring", "forced_coordination"], NAMES), sized(500, 2)
    teams = {
        name: [agents.overcooked_team(folder / f"{kind}_{name}_agent", name) for kind in KINDS] for name in layouts
    }

    def reward(name: str, pair: list[teamenvs.Team]) -> str:
        env = teamenvs.make_vec(name, min(episodes, 250), STEPS)
        return f"{teamenvs.record(env, teamenvs.mixed_team(pair), episodes, seed=0).returns.mean():.0f}"

    yield "Seat 0", *(f"`{name}`" for name in layouts)
    for number, kind in enumerate(KINDS):
        yield (
            f"`{kind}`",
            *(", ".join(reward(name, [own[number], other]) for other in own) for name, own in teams.items()),
        )


def cooks() -> Rows:
    yield "Layout", "People", "Scripted cooks", "Pairs of one convention", "The worst convention"
    rounds = sized(50, 1)
    for name in NAMES:
        env, count = teamenvs.make_vec(name, 12 * rounds, STEPS), 12 * rounds
        plain = teamenvs.record(env, agents.scripted_team(name), count, seed=0).returns
        pairs = teamenvs.record(env, partners_in_turn(env.task, "all", mixed=False), count, seed=0).returns
        means = pairs.reshape(rounds, 12).mean(axis=0)
        yield f"`{name}`", LAYOUTS[name][1], *(f"{each:.0f}" for each in (plain.mean(), means.mean(), means.min()))


def errand_rule(model: coach.Model, settings: Any) -> Any:
    """A control that learns no values: send a cook who seems idle on the first errand that is needed."""

    def decide(view: Any) -> tuple[np.ndarray, np.ndarray]:
        urgencies = model.task.needs(view.state)[0]
        is_idle = (view.belief * (urgencies == POINTLESS)).sum(axis=2) > 0.5
        advice = np.where(is_idle & (urgencies.max(axis=2) == NEEDED), urgencies.argmax(axis=2), -1)
        return advice, np.zeros(len(advice))

    return decide


def strangers() -> Rows:
    """The coach learns from the train partners' self-play, and meets every ordered pair of the test partners."""
    yield "Layout", "Self-play", "Strangers", "`once`", "Errand rule", "Default coach"
    episodes = sized(240, 2)
    for name in NAMES:
        env = teamenvs.make_vec(name, episodes, STEPS)
        trainees = partners_in_turn(env.task, "train", mixed=False)
        model = coach.fit(teamenvs.record(env, trainees, sized(500, 2), seed=0, labelled=0.3))
        coaches = [coach.CoachWrapper(env, model, strategy) for strategy in ("once", errand_rule, None)]
        plays = [(env, False), (env, True), *((each, True) for each in coaches)]
        results = (
            coach.evaluate(each, partners_in_turn(env.task, "test", mixed), episodes, 1) for each, mixed in plays
        )
        yield f"`{name}`", *(entry(result.summary(), 0) for result in results)


def speed() -> Rows:
    """Medians of rounds in which the two take turns, in CPU seconds of one core."""
    yield f"{BATCH:,} envs", "Steps a second", "JaxMARL's", "Ratio"
    with on_cores(1):  # Before JAX starts its threads, which inherit this.
        for name in NAMES:
            runs = batch_run(name, BATCH), overcooked_run(LAYOUTS[name][0])
            _, *rates = ([steps / seconds for steps, seconds in map(timed, runs)] for _ in range(1 + ROUNDS))
            ours, theirs = map(statistics.median, zip(*rates, strict=True))
            yield f"`{name}`", f"{ours / 1e6:.1f}M", f"{theirs / 1e6:.2f}M", f"{ours / theirs:.1f}x"


if __name__ == "__main__":
    main(published, cooks, strangers, speed)
