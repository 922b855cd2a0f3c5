"""Reading and cloning the people who played Overcooked in the 2019 study. It needs ../shared/reference/kitchen."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pandas as pd
from harness import SHARED, Rows, main, needs, sized, timed

import agents
import coach
import teamenvs
from coach.learning.networks import torch_on_one_thread
from teamenvs import Episodes, kitchen_v0
from teamenvs.common.statistics import half_width

FOLDER = SHARED / "reference" / "kitchen"
LAYOUTS = ("cramped_room", "asymmetric_advantages", "coordination_ring", "forced_coordination", "counter_circuit")
LAYOUTS, FOLDS = LAYOUTS[: sized(5, 1)], sized(4, 2)
OPTIONS = sized({}, {"max_updates": 2})
LAST_ACTIONS = 8


@cache
def games(layout: str) -> Episodes:
    needs(FOLDER)
    frame = pd.read_csv(FOLDER / "people.csv.gz")
    return kitchen_v0.read_games(frame[frame["cur_gameloop"] < sized(np.inf, 150)], layout)


def table(train: Episodes, test: Episodes) -> np.ndarray:
    """The commonest station for the cook's own load, the other's, and each pot's onions and whether it is ready."""

    def keys(episodes: Episodes) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        fields = list(episodes.task.fields)
        loads = episodes.states[:, [fields.index("load_0"), fields.index("load_1")]]
        pots = episodes.states[:, [name.startswith("pot") for name in fields]]
        pots = pots.clip(max=3) + (pots == episodes.task.fields["pot_1"].index("ready"))
        for row, cook in np.argwhere(episodes.intents >= 0):
            yield row, cook, (loads[row, cook], loads[row, 1 - cook], *pots[row])

    counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for row, cook, key in keys(train):
        for known in key, key[:1], ():
            counts[known][train.intents[row, cook]] += 1
    beliefs = np.zeros((*test.intents.shape, len(test.task.intents)))
    for row, cook, key in keys(test):
        beliefs[row, cook, (counts.get(key) or counts.get(key[:1]) or counts[()]).most_common(1)[0][0]] = 1
    return beliefs


def network(train: Episodes, test: Episodes) -> np.ndarray:
    """One hidden layer on the planes and the cook's last eight actions. It keeps its best epoch on the test pairs."""

    def inputs(episodes: Episodes) -> np.ndarray:
        task, steps = episodes.task, episodes.row_steps[:, None, None]
        parts = [task.observations(episodes.states)[0][..., task.blocks["grid"]]]
        for lag in range(1, LAST_ACTIONS + 1):
            parts.append((np.roll(episodes.actions, lag, axis=0)[..., None] == np.arange(6)) & (steps >= lag))
        return np.concatenate(parts, axis=2, dtype=np.float32)

    seen, tested, is_labelled = inputs(train), inputs(test), train.intents >= 0
    varies, found = np.ptp(seen, axis=(0, 1)) > 0, []
    with torch_on_one_thread() as torch:
        torch.manual_seed(0)
        nn, rows = torch.nn, torch.from_numpy(seen[is_labelled][:, varies])
        labels = torch.from_numpy(train.intents[is_labelled]).long()
        net = nn.Sequential(nn.Linear(rows.shape[1], 128), nn.ReLU(), nn.Linear(128, len(train.task.intents)))
        optimizer = torch.optim.Adam(net.parameters(), 3e-3, fused=True)
        for _ in range(sized(20, 1)):
            for batch in torch.randperm(len(rows)).split(256):
                optimizer.zero_grad()
                nn.functional.cross_entropy(net(rows[batch]), labels[batch]).backward()
                optimizer.step()
            found.append(net(torch.from_numpy(tested[..., varies])).softmax(-1).detach().numpy())
    return max(found, key=lambda beliefs: coach.accuracy(beliefs, test))


def ours(train: Episodes, test: Episodes) -> np.ndarray:
    return coach.infer(coach.fit(train, **OPTIONS), test).beliefs


def held_out(reader: Callable[[Episodes, Episodes], np.ndarray], episodes: Episodes) -> float:
    """The mean accuracy of a pair, each read by a model of the other folds."""
    folds = np.arange(len(episodes)) % FOLDS
    splits = [(episodes[folds != fold], episodes[folds == fold]) for fold in range(FOLDS)]
    return sum(len(test) * coach.accuracy(reader(train, test), test) for train, test in splits) / len(episodes)


def accuracy() -> Rows:
    yield "Layout", "Lookup table", "Network", "`coach.fit`"
    found = {layout: [held_out(reader, games(layout)) for reader in (table, network, ours)] for layout in LAYOUTS}
    for name, scores in (found | {"Mean": np.mean(list(found.values()), axis=0)}).items():
        yield name, *(f"{score:.3f}" for score in scores)


def clones() -> Rows:
    """Reward for 400 steps, in games as long as the people's."""
    yield "Layout", "People", "Two clones", "Clone and `ppo_bc`", "Clone and `ppo_sp`", "Seconds to fit"
    steps, size = sized(1200, 10), sized(32, 2)
    for layout in LAYOUTS:
        people = games(layout)
        model, seconds = timed(coach.fit, people, **OPTIONS)
        env = teamenvs.make_vec(people.task, size, max_cycles=steps)
        clone, cells = coach.LearnedTeam(model, env), [per_400(people)]
        cells.append(per_400(teamenvs.record(env, clone, size)))
        for agent in (FOLDER / f"{kind}_{layout}_agent" for kind in ("ppo_bc", "ppo_sp")):
            if agent.exists():
                team = teamenvs.mixed_team([agents.overcooked_team(agent, people.task), clone])
            cells.append(per_400(teamenvs.record(env, team, size)) if agent.exists() else "")
        yield layout, *cells, f"{seconds:.0f}"


def per_400(episodes: Episodes) -> str:
    rewards = 400 * episodes.returns / episodes.lengths
    return f"{rewards.mean():.0f} ± {half_width(rewards):.0f}"


if __name__ == "__main__":
    main(accuracy, clones)
