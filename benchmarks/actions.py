"""Advice about actions, for frozen teams: published Overcooked agents, a clone of people, PPO pairs and a script.

Every coach has `coach.train`'s defaults. It takes about an hour and a half of one core, and keeps each run in
results/actions; delete that folder to start afresh. The kitchen's parts need the published agents and people's games.
"""

import copy
import dataclasses
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import SHARED, Rows, folder, kept, main, needs, on_cores, sized, timed
from pettingzoo import ParallelEnv

import agents
import coach
import teamenvs
from coach.experiments import save_replay
from teamenvs import kitchen_v0
from teamenvs.data.episodes import COLUMNS

KITCHEN = SHARED / "reference" / "kitchen"
SEEDS, SCORING_SEED = sized(3, 1), 1000  # Of training; and that of the first coach's scoring.
HEADER = "Cost", "Alone", "Coached J", "By seed", "Gain", "Messages", "Replaced", "Random team", "Training, CPU s"


class Row(NamedTuple):
    """`team` is given the env that it will play in."""

    task: Any
    name: str
    team: Callable[[Any], teamenvs.Team]
    cost: float
    episodes: int = 1000


class RandomTeam:
    def __init__(self, task: Any) -> None:
        self._count = len(task.actions)

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        if isinstance(obs, dict):
            return {agent: int(self._rng.integers(self._count)) for agent in obs}
        return (self._rng.random(infos["action_mask"].shape) + infos["action_mask"]).argmax(axis=2)


@cache
def train(row: Row, seed: int) -> tuple[coach.Model, float]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A silent coach shows in the table.
        env = teamenvs.make_vec(row.task, sized(80, 2)) if isinstance(row.task, teamenvs.Task) else None
        team = agents.heeding(row.team(env), row.task)
        return timed(coach.train, row.task, team, sized(None, 10), seed, cost=0, member_cost=row.cost, progress=False)


def new_env(row: Row, count: int) -> Any:
    return row.task.make_env() if isinstance(row.task, teamenvs.ExternalTask) else teamenvs.make_vec(row.task, count)


def measure(row: Row, seed: int) -> dict[str, Any]:
    """Train a coach, and score the team with it and without, on the same new episodes."""
    (model, seconds), count = train(row, seed), sized(row.episodes, 2)
    team = agents.heeding(row.team(env := new_env(row, count)), row.task)
    coached = coach.evaluate(coach.CoachWrapper(env, model), team, count, SCORING_SEED + seed)
    bare = row.task if isinstance(row.task, teamenvs.ExternalTask) else env
    alone = coach.evaluate(bare, team, count, SCORING_SEED + seed)
    gain = coach.compare(coached, alone)
    figures = {"alone": alone.reward.mean(), "gain": gain["objective"], "gain_ci95": gain["objective_ci95"]}
    return coached.summary() | figures | {"seconds": seconds}


def result(row: Row, seed: int) -> dict[str, float]:
    return kept(f"actions/{row.task.name} {row.name} {row.cost} {seed}", lambda: measure(row, seed))


def control(row: Row) -> Row:
    """A random team, which gets a coach of its own at the same price."""
    return Row(row.task, "Random", lambda _: RandomTeam(row.task), row.cost, row.episodes // 2)


def cells(row: Row, digits: int) -> list[str]:
    """Means over the seeds of training. The gain's interval is that of the scoring episodes, pooled."""
    runs, random = [result(row, seed) for seed in range(SEEDS)], result(control(row), 0)
    mean = pd.DataFrame(runs).mean()
    return [
        f"{row.cost:g}",
        f"{mean['alone']:z.{digits}f}",
        f"{mean['objective']:z.{digits}f}",
        ", ".join(f"{run['objective']:z.{digits}f}" for run in runs),
        f"{mean['gain']:z.{digits}f} ± {mean['gain_ci95'] / len(runs) ** 0.5:.{digits}f}",
        f"{mean['messages']:.1f}",
        f"{mean['replaced']:.1%}",
        f"{random['objective']:z.{digits}f} ({random['replaced']:.0%})",
        f"{max(run['seconds'] for run in runs):.0f}",
    ]


load_task = cache(teamenvs.load_task)


def published(kind: str, layout: str) -> teamenvs.Team:
    needs(KITCHEN)
    return agents.overcooked_team(KITCHEN / f"{kind}_{layout}_agent", load_task(layout))


@cache
def pair(layout: str, first: str, second: str, cost: float = 0.5) -> Row:
    team = teamenvs.mixed_team([published(first, layout), published(second, layout)])
    return Row(load_task(layout), f"{first}, {second}", lambda _: team, cost, 200)


PAIRS = (
    ("cramped_room", "ppo_sp", "ppo_bc"),
    ("cramped_room", "pbt", "ppo_sp"),
    ("coordination_ring", "ppo_sp", "ppo_bc"),
    ("coordination_ring", "pbt", "ppo_sp"),
    ("forced_coordination", "pbt", "ppo_sp"),
    ("forced_coordination", "ppo_sp", "ppo_bc"),
    ("cramped_room", "pbt", "pbt"),
    ("coordination_ring", "ppo_sp", "ppo_sp"),
    ("coordination_ring", "ppo_sp", "ppo_bc", 0.1),
    ("coordination_ring", "ppo_sp", "ppo_bc", 2),
)


def kitchen() -> Rows:
    yield "Layout", "Seats 0 and 1", *HEADER
    for row in (pair(*each) for each in sized(PAIRS, PAIRS[:1])):
        yield row.task.name, row.name, *cells(row, 1)


def clone() -> Row:
    needs(KITCHEN)
    layout, frame = "coordination_ring", pd.read_csv(KITCHEN / "people.csv.gz")
    people = coach.fit(kitchen_v0.read_games(frame[frame["cur_gameloop"] < sized(np.inf, 50)], layout))
    agent = published("ppo_sp", layout)
    name = "A clone of people, ppo_sp"
    return Row(
        load_task(layout), name, lambda env: teamenvs.mixed_team([coach.LearnedTeam(people, env), agent]), 0.5, 200
    )


def cleanup() -> Row:
    needs("stable_baselines3")
    import ppo_runs

    from teamenvs.sb3 import sb3_team

    name, settings = sized("cleanup", "flood"), ppo_runs.Settings(gamma=0.8, entropy=0.01)
    team = sb3_team([ppo_runs.train(name, "shaped", settings, sized(40, 1), seed)[0] for seed in range(2)])
    return Row(load_task(name), "PPO, seeds 0 and 1", lambda _: team, 0.5)


class Foraging(ParallelEnv):
    """lbforaging's own observations: two players and three foods on a field of 8 x 8, for 25 steps."""

    def __init__(self) -> None:
        from lbforaging.foraging import ForagingEnv

        self.game = ForagingEnv(2, 1, 2, 1, None, (8, 8), 3, sight=8, max_episode_steps=25, force_coop=False)
        self.possible_agents, self.metadata, self.render_mode = ["player_0", "player_1"], {"name": "lbforaging"}, None

    def observation_space(self, agent: str) -> Any:
        return self.game.observation_space[0]

    def action_space(self, agent: str) -> Any:
        return self.game.action_space[0]

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        for player in self.game.players:
            player.position = None  # Or the last episode would bear on where this one starts.
        self.agents = self.possible_agents[:]
        return dict(zip(self.agents, self.game.reset(seed=seed)[0], strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: Any) -> Any:
        obs, rewards, done, _, _ = self.game.step([int(actions[agent]) for agent in self.agents])
        names, self.agents = self.agents, [] if done else self.agents
        columns = obs, rewards, [bool(done)] * 2, [False] * 2, [{}, {}]
        return tuple(dict(zip(names, column, strict=True)) for column in columns)


def forager(seed: int) -> Any:
    import supersuit
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002  SuperSuit's batch lacks the method by which PPO would seed all three.
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(Foraging()), 32, 0, "stable_baselines3")
    envs.venv.reset(seed=1000 * seed)
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "gamma": 0.9, "gae_lambda": 0.9}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About a render_mode.
        return PPO("MlpPolicy", envs, 2e-3, ent_coef=0.01, **settings).learn(sized(200_000, 1))


class Foragers:
    """Each player samples from its own PPO policy, by the episode's seed."""

    def __init__(self, policies: list[Any]) -> None:
        self._policies = [policy.requires_grad_(False) for policy in policies]

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        import torch

        actions = {}
        for (agent, seen), policy in zip(obs.items(), self._policies, strict=True):
            logits = policy.action_net(policy.mlp_extractor.forward_actor(torch.from_numpy(seen))).numpy()
            actions[agent] = int((logits + self._rng.gumbel(size=len(logits))).argmax())
        return actions


def foraging() -> Row:
    needs("stable_baselines3", "lbforaging", "supersuit")
    team = Foragers([forager(seed).policy for seed in range(2)])
    return Row(teamenvs.ExternalTask(Foraging, horizon=25), "PPO, seeds 0 and 1", lambda _: team, 0.02, 600)


class Nearest:
    """Each steers for its nearest landmark, as the team of examples/coach_spread.py steers, and remembers nothing."""

    PUSHES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])

    def reset(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        seen = np.array([*obs.values()])
        offsets = seen[:, 4:10].reshape(3, 3, 2)
        misses = offsets[range(3), (offsets**2).sum(axis=2).argmin(axis=1)] - 0.4 * seen[:, :2]
        scores = -np.linalg.norm(misses[:, None] - 0.2 * self.PUSHES, axis=2) / 0.05
        return dict(zip(obs, (scores + self._rng.gumbel(size=scores.shape)).argmax(axis=1).tolist(), strict=True))


def spread() -> Row:
    needs("mpe2")
    from mpe2 import simple_spread_v4

    task = teamenvs.ExternalTask(simple_spread_v4.parallel_env, horizon=25, name="simple_spread")
    return Row(task, "Each to its nearest landmark", lambda _: Nearest(), 0.3, 400)


def others() -> Rows:
    yield "Task", "Team", *HEADER
    for make, digits in (clone, 1), (cleanup, 1), (foraging, 3), (spread, 1):
        row = make()
        yield row.task.name, row.name, *cells(row, digits)


def speed() -> Rows:
    """The agents and the coach both cache their answers, so each side plays twice, with new ones at first."""
    yield "Caches", "CPU s alone", "Coached", "Ratio"
    count, model = sized(2000, 2), train(row := pair(*PAIRS[2]), 0)[0]
    seconds = np.zeros((2, 2))
    small = coach.CoachWrapper(teamenvs.make_vec(row.task, 2), model)
    coach.evaluate(small, agents.heeding(row.team(None), row.task), 2)  # Loads the kernels.
    for is_coached in False, True:
        env, team = teamenvs.make_vec(row.task, min(count, 1000)), pair.__wrapped__(*PAIRS[2]).team(None)
        if is_coached:
            env, team = coach.CoachWrapper(env, copy.deepcopy(model)), agents.heeding(team, row.task)
        with on_cores(1):
            seconds[:, int(is_coached)] = [timed(coach.evaluate, env, team, count, seed)[1] for seed in range(2)]
    for name, (alone, coached) in zip(("Cold", "Warm"), seconds, strict=True):
        yield name, f"{alone:.2f}", f"{coached:.2f}", f"{coached / alone:.2f}"


def replays() -> Rows:
    """The README's pictures: the start of the first scoring episode, alone and coached."""
    yield "Replay", "Steps", "Reward"
    row, steps = pair(*PAIRS[2]), sized(150, 2)
    team, env = agents.heeding(row.team(None), row.task), teamenvs.make_vec(row.task, 1)
    for name, each in ("alone", env), ("coached", coach.CoachWrapper(env, model := train(row, 0)[0])):
        whole = teamenvs.record(each, team, 1, SCORING_SEED)
        columns = {name: getattr(whole, name)[: steps + 1] for name in COLUMNS} | {"offsets": np.array([0, steps + 1])}
        columns["rewards"][-1] = 0
        start = dataclasses.replace(whole, **columns)
        save_replay(start, folder("docs/images") / f"kitchen_{name}.gif", model)
        yield name, steps, f"{start.returns[0]:g}"


if __name__ == "__main__":
    main(kitchen, others, speed, replays)
