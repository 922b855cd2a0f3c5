"""The yard's figures, all on maps that neither coach nor network was trained on."""

import runpy
from typing import Any

from actions import RandomTeam
from harness import ROOT, Rows, entry, main, needs, sized, timed

import agents
import coach
import teamenvs
from teamenvs import Task, Team, yard_v0
from teamenvs.families.yard.rules import STEP_REWARD

SEEN, UNSEEN, TEAM_SIZES = range(1000), range(10**6, 10**6 + 1000), sized((4, 8), (4,))
TRAINING, EPISODES = sized(500, 4), sized(1000, 4)
NETWORK_STEPS, BASELINE_STEPS = sized(1_000_000, 1), sized(500_000, 1)


def play(task: Task, team: Team, *coaching: Any, network: bool = False) -> coach.Evaluation:
    """All meet the same luck. `coaching` is a model, and perhaps a strategy."""
    env = teamenvs.make_vec(task, min(EPISODES, 250))
    env = coach.CoachWrapper(env, *coaching) if coaching else env
    return coach.evaluate(agents.IntentWrapper(env) if network else env, team, EPISODES, seed=1)


def delivered(result: coach.Evaluation) -> float:
    return (result.reward - STEP_REWARD * result.episodes.lengths).mean()


def coaching() -> Rows:
    yield "Agents", "Uncoached", "Fitted on other maps", "Fitted on the test maps"
    for members in TEAM_SIZES:
        seen, unseen = (yard_v0.make_task(members, maps=maps) for maps in (SEEN, UNSEEN))
        team = agents.scripted_team(seen)
        models = [coach.fit(teamenvs.record(task, team, TRAINING, labelled=0)) for task in (seen, unseen)]
        results = play(unseen, team), *(play(unseen, team, model) for model in models)
        yield members, *(entry(result.summary()) for result in results)


def trained(maps: range, steps: int, seed: int = 0) -> Team:
    """Return the example's network, trained on one thread."""
    needs("stable_baselines3")
    import torch

    torch.set_num_threads(1)
    return runpy.run_path(str(ROOT / "examples" / "yard_cnn.py"))["train"](yard_v0.make_task(maps=maps), steps, seed)


def network() -> Rows:
    team, seconds = timed(trained, SEEN, NETWORK_STEPS)
    yield "Agents", f"The network, after {seconds:.0f} s of training", "Coached", "Replaced", "Random team, coached"
    for members in TEAM_SIZES:
        seen, unseen = (yard_v0.make_task(members, maps=maps) for maps in (SEEN, UNSEEN))
        env = agents.IntentWrapper(teamenvs.make_vec(seen, TRAINING))
        model = coach.fit(teamenvs.record(env, team, TRAINING, labelled=0))
        plays = (team,), (team, model), (RandomTeam(unseen), model)
        alone, own, control = (play(unseen, *each, network=True).summary() for each in plays)
        shares = [f"{each['replaced']:.0%}" for each in (own, control)]
        yield members, entry(alone), entry(own), shares[0], f"{control['objective']:.2f} ({shares[1]})"


def maps() -> Rows:
    """The weight delivered by three training runs for each number of maps."""
    yield "Training maps", "On those maps", "On unseen maps"
    for count in sized((1, 10, 1000), (1,)):
        runs = []
        for seed in range(sized(3, 1)):
            own = range(seed * count, (seed + 1) * count)
            team = trained(own, BASELINE_STEPS, seed)
            runs.append([delivered(play(yard_v0.make_task(maps=each), team, network=True)) for each in (own, UNSEEN)])
        yield f"{count:,}", *(", ".join(f"{weight:.1f}" for weight in column) for column in zip(*runs, strict=True))


if __name__ == "__main__":
    main(coaching, network, maps)
