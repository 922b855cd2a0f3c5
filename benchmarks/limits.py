"""The default coach under a budget, a price for each member, a delay and a sensor."""

from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np
from harness import Rows, entry, main, sized

import agents
import coach
import teamenvs
from coach import Sensor
from coach.learning.simulation import own_rows

TOWN = sized("city", "village")
EPISODES = sized(500, 2)


@cache
def model_of(name: str) -> coach.Model:
    return coach.fit(teamenvs.record(name, agents.scripted_team(name), sized(500, 10), labelled=0))


def score(name: str, strategy=None, episodes: int = EPISODES, wrap=lambda env: env, **settings) -> coach.Evaluation:
    env = coach.CoachWrapper(teamenvs.make_vec(name, episodes), model_of(name), strategy, **settings)
    return coach.evaluate(wrap(env), agents.scripted_team(name), episodes)


def unaware(model: coach.Model, settings: coach.Settings):
    return coach.strategy("search")(model, replace(settings, budget=None, member_cost=0.0))


class Late(teamenvs.Wrapper):
    """Delays advice behind the coach's back."""

    def __init__(self, env, delay: int) -> None:
        super().__init__(env)
        self.queue = np.full((delay, *self.world.actions.shape), -1)

    def after_reset(self, seed, obs, infos) -> None:
        self.after_step(obs, infos)

    def after_step(self, obs, infos) -> None:
        self.queue[:, self.world.first] = -1
        heard, self.queue = self.queue[0], np.concatenate([self.queue[1:], [infos["advice"]]])
        obs[..., self.task.blocks["advice"]] = 0
        self.show("advice", heard, obs, infos)


def foreseeing(delay: int):
    """Knows the very state in which its advice arrives, but of intents only what it had seen `delay` steps before."""

    def strategy(model: coach.Model, settings: coach.Settings):
        inner, past = coach.strategy("search")(model, settings), deque(maxlen=delay)

        def decide(view: coach.View):
            seen = view.belief
            for age, (belief, state, advice, acceptance) in enumerate(past if len(past) == delay else ()):
                taken = (acceptance * (advice >= 0))[..., None]
                belief = (1 - taken) * (view.belief if age else belief) + taken * np.eye(seen.shape[2])[advice]
                after = past[age + 1][1] if age + 1 < delay else view.state
                view.belief = (belief[:, :, None] @ model.dynamics(state, advice.clip(0, 0), after))[:, :, 0]
            advice, gain = inner(view)
            advice[view.steps_left > model.task.horizon - delay] = -1
            past.append((seen, view.state, advice, view.acceptance))
            return advice, gain

        return decide

    return strategy


def mind_reading(budget: int) -> coach.Evaluation:
    """The default coach, shown the true intents behind the last actions."""
    team, model, batch = agents.scripted_team(TOWN), model_of(TOWN), teamenvs.make_vec(TOWN, EPISODES)

    def strategy(model: coach.Model, settings: coach.Settings):
        inner, last = coach.strategy("search")(model, settings), batch.world.last

        def decide(view: coach.View):
            if not view.first.all():
                known = own_rows(model.dynamics(last.states, last.actions, view.state), team.intents)
                view.belief[~view.first] = known[~view.first]
            return inner(view)

        return decide

    return coach.evaluate(coach.CoachWrapper(batch, model, strategy, budget=budget), team, EPISODES)


def best_briefing() -> coach.Evaluation:
    """Start from the coach's advice, and send each member or pair to each of its nearest sites while that helps."""
    task, env = teamenvs.load_task(TOWN), coach.CoachWrapper(teamenvs.TeamEnv(TOWN), model_of(TOWN), budget=1)

    def briefed(advice: np.ndarray, episodes: int, seed: int) -> coach.Evaluation:
        def strategy(model, settings):
            return lambda view: (np.where(view.first[:, None], advice, -1), np.zeros(len(view.first)))

        batch = coach.CoachWrapper(teamenvs.make_vec(task, episodes), model_of(TOWN), strategy)
        return coach.evaluate(batch, agents.scripted_team(task), episodes, seed)

    env.reset(seed=0)
    best, distances, members = env.decision.advice, task.distances(task.starts()[0])[0], np.arange(task.num_agents)
    for group in (*members[:, None], *members.reshape(-1, 2))[: sized(None, 1)]:
        nearest = np.argsort(distances[group[0]])[: sized(6, 1)]
        tried = [best, *(np.where(np.isin(members, group), site, best) for site in nearest)]
        best = max(tried, key=lambda advice: briefed(advice, sized(200, 2), 2).objective.mean())
    return briefed(best, EPISODES, 1)


def city() -> Rows:
    def row(name: str, aware, *others):
        shown = ("" if each is None else entry(each.summary(), 1) for each in others)
        return name, entry(aware.summary(), 1), f"{aware.messages.mean():.1f}", *shown

    yield "Limit", "Our coach", "Its messages", "Unaware", "Bound"
    yield row("Silence", score(TOWN, "none"), None, None)
    yield row("None", score(TOWN), None, None)
    for budget in sized((1, 3), (1,)):
        bound = best_briefing() if budget == 1 else mind_reading(budget)
        yield row(f"Budget {budget}", score(TOWN, budget=budget), score(TOWN, unaware, budget=budget), bound)
    for price in sized((0.3, 1.0), ()):
        yield row(f"Member cost {price:g}", *(score(TOWN, each, member_cost=price) for each in (None, unaware)), None)
    for delay in sized((1, 2, 4), (1,)):
        late = score(TOWN, wrap=lambda env, delay=delay: Late(env, delay))
        yield row(f"Delay {delay}", score(TOWN, delay=delay), late, score(TOWN, foreseeing(delay)))
    for name, sensor in {"Dropout 0.5": Sensor(dropout=0.5), "Noise 0.3": Sensor(noise=0.3)}.items():
        yield row(name, score(TOWN, sensor=sensor), None, None)


def safety() -> Rows:
    def gain(one: coach.Evaluation, other: coach.Evaluation) -> str:
        found = coach.compare(one, other)
        return f"{found['objective']:+z.2f} ± {found['objective_ci95']:.2f}"

    hard = {"Delay 6": {"delay": 6}, "Dropout 1": {"sensor": Sensor(dropout=1)}, "Noise 0.8": {"sensor": Sensor(0.8)}}
    hard |= {"All four": {"budget": 2, "member_cost": 0.3, "delay": 2, "sensor": Sensor(0.2, 0.5)}}
    hard = dict([*hard.items()][: sized(None, 1)])
    yield "Task", "Budget 1", *hard
    tasks = {"movers": 500, "cleanup": 500, "flood": 500, "blackout": 500, "village": 200, "city": 100, "yard": 100}
    for name, episodes in sized(tasks, {"flood": 2}).items():
        silent, once = (score(name, strategy, episodes) for strategy in ("none", "once"))
        gains = (gain(score(name, None, episodes, **limits), silent) for limits in hard.values())
        yield name.capitalize(), gain(score(name, None, episodes, budget=1), once), *gains
    others = {"warehouse": 200, "wildfire": 500, "county": 40, "medium_yard": 200, "coordination_ring": 100}
    for name, episodes in sized(others, {}).items():
        once = score(name, "once", episodes)
        yield name.capitalize().replace("_", " "), gain(score(name, None, episodes, budget=1), once), *[""] * len(hard)


if __name__ == "__main__":
    main(city, safety)
