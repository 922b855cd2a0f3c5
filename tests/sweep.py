"""Hands wrong values, shapes and dtypes to everything public that takes arrays. Each call works or raises InputError.

Run `python -m tests.sweep [SEED]`, best under NUMBA_BOUNDSCHECK=1, where an index out of range raises. It finds
families, learners, methods and functions by itself, and knows their arguments by name.
"""

import copy
import inspect
import math
import os
import sys
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

import agents
import agents.legibility
import agents.triage
import coach
import coach.gym
import teamenvs
from coach.learning.behaviour import Behaviour
from coach.learning.fitting import LEARNERS, options_of
from teamenvs import InputError
from teamenvs.catalog import FAMILIES
from teamenvs.tabular import is_small
from tests.support import BARN, SHED, VILLAGE

PACKAGES = (teamenvs, agents, agents.triage, agents.legibility, coach)
ENVS = 3
COLUMNS = ("offsets", "states", "actions", "intents", "advice", "rewards")


def spoiled(value, rng):
    """Yield wrong versions of an array, a number, or a dict or list of those."""
    if isinstance(value, dict):
        for key in value:
            yield {name: entry for name, entry in value.items() if name != key}
            yield from (value | {key: wrong} for wrong in spoiled(value[key], rng))
        return
    if isinstance(value, list):
        yield value[:-1]
        yield from ([wrong, *value[1:]] for wrong in spoiled(value[0], rng))
        return
    array = np.asarray(value)
    for odd in (-1, -2, array.max(initial=0) + 1, 99, 10**6, 2**40, 0.5, np.nan, np.inf):
        wrong = array.astype(np.float64 if isinstance(odd, float) or array.dtype.kind == "f" else np.int64)
        wrong.flat[rng.integers(wrong.size)] = odd
        yield wrong[()]
        yield np.full_like(wrong, odd)[()]
    yield from (array.astype(dtype)[()] for dtype in (bool, np.uint8, np.uint64, ">i4", np.float16, str, object))
    yield from (array[None], array.tolist(), None, "text", [[0], [0, 0]])
    if array.ndim:
        yield from (array[0], array[:0], array[1:], array[..., 1:], array.T, array[::-1], np.tile(array, 2))
        yield np.concatenate([array, array])
        yield (array + rng.normal(0, 0.01, array.shape)).clip(0, 1)
        for _ in range(3):  # Every entry is plausible, but not the whole.
            yield rng.permuted(array, axis=0)
            yield rng.permuted(array, axis=-1)
            yield rng.random(array.shape) < 0.3


def quick_fit(episodes, learner):
    return coach.fit(episodes, learner, **dict.fromkeys({"rounds", "max_updates"} & {*options_of(learner)}, 1))


class Sweep:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.calls, self.faults = Counter(), set()

    def spoil_each(self, label, function, **arguments):
        """Spoil each of the arguments in turn."""
        for name, value in arguments.items():
            for wrong in spoiled(value, self.rng):
                self.calls[label] += 1
                try:
                    function(**arguments | {name: wrong})
                except InputError:
                    pass
                except Exception as error:
                    where = traceback.extract_tb(error.__traceback__)[-1]
                    if (fault := (label.split(", ")[-1], name, where.lineno)) not in self.faults:
                        self.faults.add(fault)
                        print(f"{label}, {name}={wrong!r:.60}: {error!r:.120} in {where.name}".replace("\n", ""))

    def by_names(self, label, function, arrays, others):
        """Try a function that takes some of `arrays`, if `others` has the rest of what it needs."""
        parameters = inspect.signature(function).parameters
        needed = {name for name, parameter in parameters.items() if parameter.default is parameter.empty}
        if needed <= {*arrays, *others} and (taken := {name: arrays[name] for name in parameters if name in arrays}):
            given = {name: others[name] for name in parameters if name in others and name not in arrays}
            self.spoil_each(label, partial(function, **given), **taken)

    def methods(self, label, owner, arrays, interface=None):
        for name in dir(interface or type(owner)):
            # The `write_` methods are a task's kernels, of which `outcomes` and `observations` are the checked forms.
            if not name.startswith(("_", "write_")) and inspect.isfunction(getattr(type(owner), name)):
                self.by_names(f"{label}.{name}", getattr(owner, name), arrays, {})

    def task(self, task):
        label = type(task).__name__
        episodes = teamenvs.record(teamenvs.make_vec(task, ENVS, max_cycles=8), agents.scripted_team(task), ENVS)
        rows = self.rng.choice(episodes.action_rows, ENVS)
        states, after = episodes.states[rows], episodes.states[rows + 1]
        arrays = {"states": states, "before": states, "after": after, "actions": episodes.actions[rows]}
        arrays |= {"state": states[0], "viewer": 0, "agent": 0, "intent": 0}
        self.methods(label, task, arrays, teamenvs.Task)
        models = {}
        for learner in LEARNERS:
            with suppress(InputError):
                models[learner] = quick_fit(episodes, learner)
                self.methods(f"{label}, {learner}", models[learner], arrays, Behaviour)
        self.episodes(label, episodes[:2], models)
        model = next(iter(models.values()))
        if is_small(task):
            self.spoil_each(f"{label}, values", model.values, states=states)
            self.methods(f"{label}, Table", teamenvs.tabulate(task), arrays)
            potential = agents.OptimalPotential(task)
            self.spoil_each(f"{label}, OptimalPotential", potential, states=states, steps_left=np.arange(ENVS))
        self.playing(label, task, model)
        self.seats(label, task, model)
        self.functions(label, task, episodes, model)

    def episodes(self, label, episodes, models):
        def use(**columns):
            made = replace(episodes, **columns)
            learner = self.rng.choice([*models])  # One each time, as they are the slow part.
            coach.infer(models[learner], made)
            if self.rng.random() < 0.3:
                quick_fit(made, learner)

        self.spoil_each(f"{label}, Episodes", use, **{name: getattr(episodes, name) for name in COLUMNS})

    def playing(self, label, task, model):
        for make in teamenvs.TeamEnv, partial(teamenvs.make_vec, num_envs=ENVS):
            env = coach.CoachWrapper(make(task), model, "none")
            teams = [agents.scripted_team(task), coach.LearnedTeam(model, env)]
            teams.append(teamenvs.mixed_team([agents.scripted_team(task) for _ in task.agent_names]))
            for make_team in agents.triage.HCMTeam, agents.triage.JointTeam:
                with suppress(InputError):
                    teams.append(make_team(task))
            for team in teams:
                first = env.reset(seed=0)
                actions = team.act(*first)
                obs, *_, infos = env.step(actions)
                if not env.batched:  # One agent's entries are as good as another's.
                    spoil = {"own": infos["agent_0"]}
                    act = partial(_act_with, team, obs, infos)
                    self.spoil_each(f"{label}, {type(team).__name__}.act", act, **spoil)
                    self.spoil_each(f"{label}, {type(team).__name__}.act", partial(team.act, infos=infos), obs=obs)
                else:
                    self.spoil_each(f"{label}, {type(team).__name__}.act", team.act, obs=obs, infos=infos)
                if hasattr(team, "policy"):
                    self.spoil_each(f"{label}, {type(team).__name__}.policy", team.policy, intents=team.intents)
            self.spoil_each(f"{label}, step", partial(_reset_and_step, agents.IntentWrapper(env)), actions=actions)
        self.spoil_each(
            f"{label}, AEC", partial(_reset_and_step, teamenvs.TeamAECEnv(teamenvs.TeamEnv(task))), actions=0
        )

    def seats(self, label, task, model):
        gym = coach.gym
        kinds = [(gym.SeatEnv, gym.SeatVectorEnv, {"seat": seat}) for seat in range(task.num_agents)]
        for single, vector, options in [*kinds, (gym.CoachEnv, gym.CoachVectorEnv, {"model": model})]:
            with suppress(teamenvs.TooBigError):
                for env, actions in (single(task, **options), 0), (vector(task, ENVS, **options), np.zeros(ENVS, int)):
                    self.spoil_each(f"{label}, {type(env).__name__}", partial(_reset_and_step, env), actions=actions)

    def functions(self, label, task, episodes, model):
        arrays = {"beliefs": coach.infer(model, episodes).beliefs}
        others = {"task": task, "episodes": episodes, "model": model}
        others |= {"num_actions": len(task.actions), "num_intents": len(task.intents)}
        for name in ("states", "actions", "intents"):
            each = np.split(getattr(episodes[:2], name), episodes.offsets[1:2])
            arrays[name] = [rows if name == "states" else rows[:-1] for rows in each]
        for package in PACKAGES:
            if package is agents.legibility:
                try:
                    policy = agents.legibility.shortest_path_policy(task)
                except InputError:
                    continue
                own = {"policy": policy}, {"task": task, "episodes": 2, "size": 64}
                own[1]["legibility"] = agents.legibility.learn_legibility(task, policy)
            else:
                own = arrays, others
            for name in package.__all__:
                if inspect.isfunction(function := getattr(package, name)):
                    self.by_names(f"{label}, {name}", function, *own)

    def data(self):
        """Somebody else's arrays, with discrete and with continuous actions."""
        observations, intents = list(self.rng.random((2, 4, 2, 3))), list(self.rng.integers(2, size=(2, 4, 2)))
        for actions in list(self.rng.integers(3, size=(2, 4, 2))), list(self.rng.random((2, 4, 2, 2))):
            arrays = {"observations": observations, "actions": actions, "intents": intents}
            make = partial(teamenvs.Episodes.from_arrays, num_intents=2)
            episodes = make(**arrays)
            model = quick_fit(episodes, "neural")
            self.spoil_each("from_arrays", make, **arrays, rewards=list(np.ones((2, 4))))
            self.episodes("data", episodes, {"neural": model})
            states = episodes.states[:ENVS]
            steps = {"states": states, "before": states, "after": states, "actions": episodes.actions[:ENVS]}
            self.methods("data, neural", model, steps, Behaviour)
            live = coach.Filter(model)
            self.spoil_each("Filter.reset", live.reset, observations=observations[0][0])
            live.reset(observations[0][0])
            self.spoil_each("Filter.step", live.step, actions=actions[0][0], observations=observations[0][1])
            self.spoil_each("Filter.advise", live.advise, advice=intents[0][0])


def _act_with(team, obs, infos, own):
    return team.act(obs, infos | {"agent_0": own})


def _reset_and_step(env, actions):
    env.reset(seed=0)
    env.step(copy.copy(actions))


def tasks():
    """Hauling and rescue in miniature, and, with bounds checked, the smallest built-in layout of every other family."""
    if not os.environ.get("NUMBA_BOUNDSCHECK"):
        return [SHED, VILLAGE]
    found = [SHED, BARN, VILLAGE]
    for task in sorted(map(teamenvs.load_task, teamenvs.task_names()), key=lambda task: math.prod(task.field_sizes)):
        if type(task) not in map(type, found):
            found.append(task)
    assert len({*map(type, found)}) == len(FAMILIES)
    return found


def main(seed=0):
    warnings.simplefilter("ignore")
    sweep = Sweep(int(seed))
    for task in tasks():
        sweep.task(task)
    sweep.data()
    print(f"{sweep.calls.total()} calls of {len(sweep.calls)} functions")
    return bool(sweep.faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
