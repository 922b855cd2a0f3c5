"""The ladder: its scale, reference results, the pretrained teams, and the speed of the TorchRL env.

`ippo` trains the pretrained teams again, and `strangers` the demo's coach. `reference` needs the `benchmarl` extra,
and so an environment of its own. Each run is kept in results/ladder; delete that folder to start afresh.
"""

import dataclasses
import itertools
import runpy
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import ROOT, Rows, folder, kept, main, needs, on_cores, sized, timed

import agents
import coach
import teamenvs
from coach.experiments import plots
from teamenvs.common.statistics import half_width
from teamenvs.families.kitchen.task import KitchenTask

LEARNED, REFERENCED = sized(teamenvs.ladder()[:6], ["small_yard"]), sized(teamenvs.ladder()[:4], [])
ALGORITHMS = {"ippo": "IPPO", "mappo": "MAPPO", "qmix": "QMIX"}
TRIAL_AGENT_STEPS = 2_000_000  # On each of the harder rungs.
DEMO, MEMBER_COST = sized("coordination_ring", "small_yard"), 0.5


def rung(name: str) -> teamenvs.Rung:
    found = teamenvs.rung(name)
    return sized(found, dataclasses.replace(found, budget=1, episodes=4, seeds=(0, 1)))


def example(name: str) -> dict[str, Any]:
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def random_team(name: str) -> teamenvs.Team:
    task = teamenvs.load_task(name)
    return agents.mlp_team(task, [np.zeros((len(task.actions), task.observation_size)), np.zeros(len(task.actions))])


def anchors(name: str) -> list[float]:
    protocol, team = rung(name), agents.scripted_team(name)
    scripted = protocol.score(team)["reward"]
    if isinstance(protocol.test_task, KitchenTask):  # Its coach is a fitted network, which differs between machines.
        reference = max(scripted, *(protocol.score(each)["reward"] for each in agents.partners(name, "all").values()))
    else:
        model = coach.fit(teamenvs.record(name, team, sized(500, 10)))
        env = coach.CoachWrapper(teamenvs.make_vec(protocol.test_task, protocol.episodes), model, cost=0)
        reference = coach.evaluate(env, team, protocol.episodes, protocol.test_seed).reward.mean()
    return [protocol.score(random_team(name))["reward"], reference, scripted]


def scale() -> Rows:
    """The protocol's two rewards, beside those that are measured now."""
    yield "Rung", "Agents", "Budget", "Score 0", "Measured", "Score 1", "Measured", "Scripted team's score"
    for name in sized(teamenvs.ladder(), LEARNED):
        protocol, (random, reference, scripted) = rung(name), kept(f"ladder/{name}", lambda name=name: anchors(name))
        figures = protocol.random_reward, random, protocol.reference_reward, reference, protocol.normalized(scripted)
        yield f"`{name}`", protocol.test_task.num_agents, f"{protocol.budget / 1e6:g}M", *(f"{x:z.2f}" for x in figures)


class Stopwatch:
    """Counts the CPU time that is spent in some methods, while it is entered."""

    def __init__(self, owner: type, *names: str) -> None:
        self.seconds, self._owner, self._names = 0.0, owner, names

    def __enter__(self) -> "Stopwatch":
        self._own = {name: vars(self._owner).get(name) for name in self._names}
        for name in self._names:
            setattr(self._owner, name, self._counted(getattr(self._owner, name)))
        return self

    def __exit__(self, *_: object) -> None:
        for name, method in self._own.items():
            setattr(self._owner, name, method) if method else delattr(self._owner, name)

    def _counted(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*arguments: Any, **options: Any) -> Any:
            result, seconds = timed(method, *arguments, **options)
            self.seconds += seconds
            return result

        return counted


def own_run(name: str, seed: int, steps: int) -> dict[str, Any]:
    def run() -> dict[str, Any]:
        train, protocol = example("ippo")["train"], rung(name)
        with Stopwatch(teamenvs.DenseWrapper, "step") as ours:
            stages, seconds = timed(list, train(name, seed, steps))
        curve = [(done, protocol.score(agents.mlp_team(name, weights))["score"]) for done, weights in stages]
        if name in LEARNED:
            np.savez_compressed(folder("agents/weights") / f"{name}_{seed}.npz", *stages[-1][1])
        return {"curve": curve, "score": curve[-1][1], "seconds": seconds, "ours": ours.seconds}

    return kept(f"ladder/{name} own {seed}", run)


def benchmarl_run(name: str, algorithm: str, seed: int) -> dict[str, Any]:
    def run() -> dict[str, Any]:
        from teamenvs.torchrl import TorchRLEnv

        train, protocol = example("with_benchmarl")["train"], rung(name)
        with Stopwatch(TorchRLEnv, "_step", "_reset") as ours:
            (curve, team), seconds = timed(train, name, algorithm, seed, protocol.budget, folder("results"))
        return {"curve": curve, "score": protocol.score(team)["score"], "seconds": seconds, "ours": ours.seconds}

    return kept(f"ladder/{name} {algorithm} {seed}", run)


HEADER = "Score", "By seed", "CPU s a run", "Ours"


def cells(runs: list[dict[str, Any]]) -> list[str]:
    scores, seconds, ours = ([run[key] for run in runs] for key in ("score", "seconds", "ours"))
    return [
        f"{np.mean(scores):z.2f} ± {half_width(scores):.2f}",
        ", ".join(f"{score:z.2f}" for score in scores),
        f"{np.mean(seconds):.0f}",
        f"{sum(ours) / sum(seconds):.0%}",
    ]


def own_runs(name: str) -> list[dict[str, Any]]:
    return [own_run(name, seed, rung(name).budget) for seed in rung(name).seeds]


def ippo() -> Rows:
    yield "Rung", *HEADER
    for name in LEARNED:
        yield f"`{name}`", *cells(own_runs(name))


def harder() -> Rows:
    yield "Rung", "Steps", "Score"
    for name in sized(teamenvs.ladder()[len(LEARNED) :], ["village"]):
        run = own_run(name, 0, sized(TRIAL_AGENT_STEPS, 1) // teamenvs.load_task(name).num_agents)
        yield f"`{name}`", f"{run['curve'][-1][0] / 1e6:.2f}M", f"{run['score']:z.2f}"


def reference() -> Rows:
    needs("benchmarl")
    yield "Rung", "BenchMARL's", *HEADER
    curves = {name: {"examples/ippo.py": own_runs(name)} for name in LEARNED}
    for name, (algorithm, label) in itertools.product(REFERENCED, ALGORITHMS.items()):
        curves[name][label] = runs = [benchmarl_run(name, algorithm, seed) for seed in rung(name).seeds]
        yield f"`{name}`", label, *cells(runs)

    figure = plots.new_figure(9, 5.6)
    for name, panel in zip(curves, figure.subplots(2, 3, sharey=True).flat, strict=False):
        for (label, runs), colour in zip(curves[name].items(), ("0.3", "#0072b2", "#e69f00", "#009e73"), strict=False):
            for seed, run in enumerate(runs):
                steps, scores = np.transpose(run["curve"])
                panel.plot(steps / 1e6, scores, color=colour, lw=1.3, label=None if seed else label)
        panel.set(title=name, xlabel="Steps, millions", ylabel="Score")
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    plots.save_figure(figure, folder("docs/images") / "ladder.png")


def crossed(name: str, seeds: tuple[int, ...]) -> teamenvs.Team:
    """The first seed has the first seat, and the second all others."""
    first, second = (agents.pretrained(name, seed) for seed in seeds)
    return teamenvs.mixed_team([first, *[second] * (rung(name).test_task.num_agents - 1)])


def cross_play() -> Rows:
    """Mean task rewards, over all ordered pairs of seeds."""
    yield "Rung", "Same seed", "Different seeds", "Worst pair", "Best pair"
    for name in LEARNED:
        pairs = itertools.product(rung(name).seeds, repeat=2)
        rewards = {pair: rung(name).score(crossed(name, pair))["reward"] for pair in pairs}
        same, mixed = ([each for (a, b), each in rewards.items() if (a == b) == alike] for alike in (True, False))
        yield f"`{name}`", *(f"{each:.2f}" for each in (np.mean(same), np.mean(mixed), min(mixed), max(mixed)))


def coached(seeds: tuple[int, ...]) -> dict[str, float]:
    """With no `seeds`, the team is random."""

    def run() -> dict[str, float]:
        team, count = agents.heeding(crossed(DEMO, seeds) if seeds else random_team(DEMO), DEMO), sized(200, 2)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # A silent coach shows in the table.
            model = coach.train(DEMO, team, sized(None, 8), cost=0, member_cost=MEMBER_COST, progress=False)
        if seeds == (0, 1):
            model.save(folder("agents/weights") / "strangers_coach.npz")
        found = coach.evaluate(coach.CoachWrapper(teamenvs.make_vec(DEMO, count), model), team, count)
        return found.summary() | {"alone": coach.evaluate(DEMO, team, count).reward.mean()}

    return kept(f"ladder/coached {seeds}", run)


def strangers() -> Rows:
    yield "Seeds", "Self-play", "Together", "Coached J", "Gap recovered", "Replaced", "Random team"
    own = [rung(DEMO).score(agents.pretrained(DEMO, seed))["reward"] for seed in range(3)]
    for seeds in sized(((0, 1), (1, 2), (2, 0)), ((0, 1),)):
        found, apart, random = coached(seeds), np.mean([own[seed] for seed in seeds]), coached(sized((), seeds))
        yield (
            "{}, {}".format(*seeds),
            f"{apart:.1f}",
            f"{found['alone']:.1f}",
            f"{found['objective']:.1f} ± {found['objective_ci95']:.1f}",
            f"{(found['objective'] - found['alone']) / (apart - found['alone']):.0%}",
            f"{found['replaced']:.1%}",
            f"{random['objective']:z.1f} ({random['replaced']:.0%})",
        )


def torchrl() -> Rows:
    """Frames a second of CPU time, in TorchRL's own loop of stepping and resetting, with random actions."""
    from torchrl.envs import MarlGroupMapType, PettingZooWrapper

    from teamenvs.torchrl import TorchRLEnv

    def rate(env: Any) -> float:
        env.rollout(sized(50, 2), break_when_any_done=False)  # The first one waits for the system to find memory.
        start, frames = time.process_time(), 0
        while not frames or time.process_time() < start + sized(2, 0):
            frames += env.rollout(sized(50, 2), break_when_any_done=False).numel()
        return frames / (time.process_time() - start)

    yield "Task", "`PettingZooWrapper`", "`TorchRLEnv`, 256 envs", "Ratio"
    for name in sized(("small_yard", "cramped_room", "city"), ("small_yard",)):
        with warnings.catch_warnings(action="ignore"), on_cores(1):  # About the version of PettingZoo.
            group = MarlGroupMapType.ALL_IN_ONE_GROUP
            peer = rate(PettingZooWrapper(teamenvs.TeamEnv(name), return_state=True, group_map=group, use_mask=True))
            ours = rate(TorchRLEnv(teamenvs.make_vec(name, 256)))
        yield f"`{name}`", f"{peer:,.0f}", f"{ours:,.0f}", f"{ours / peer:.0f}x"


if __name__ == "__main__":
    main(scale, ippo, harder, reference, cross_play, strangers, torchrl)
