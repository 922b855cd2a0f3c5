import numpy as np
import pytest

import agents
import teamenvs
from agents.scripted.population import partners_in_turn
from tests.support import KITCHENS, kitchen_layout

PEOPLE = dict(zip(KITCHENS, (117, 174, 101, 113, 80), strict=True))  # Their mean reward in 400 steps.


@pytest.mark.parametrize("name", KITCHENS)
def test_pairs_of_every_convention_earn_what_people_do(name):
    team = partners_in_turn(teamenvs.load_task(name), "all", mixed=False)
    assert teamenvs.record(name, team, 36, seed=0).returns.reshape(3, 12).mean(axis=0).min() >= PEOPLE[name]
    assert teamenvs.record(name, agents.scripted_team(name), 8, seed=0).returns.min() >= PEOPLE[name]


@pytest.mark.parametrize(
    "rows",
    [
        ("XXXPX", "O1X2S", "XDXXX"),
        ("XXXXXXPX", "O 1    X", "XXX XX X", "XXD 2X X", "XXXXXXSX"),
        ("XPXPXPXXX", "X       S", "O  XX 2 X", "X1      D", "XXXXXXXXX"),
        ("XXPXXXX", "O 1X 2S", "D  X  X", "XXXXXXX"),
    ],
    ids=["one shared counter", "dead ends", "three pots", "soup is handed over"],
)
def test_they_cook_in_other_kitchens(rows):
    layout = kitchen_layout(*rows)
    assert teamenvs.record(layout, agents.scripted_team(layout), 20, seed=0).returns.min() >= 60


def test_leaders_who_leave_each_other_the_dishes_serve_nothing():
    teams = agents.partners("cramped_room", "all")
    strangers = teamenvs.mixed_team([teams["leader_onions"], teams["leader_dishes"]])
    assert teamenvs.record("cramped_room", strangers, 4, seed=0).returns.max() == 0


def test_a_cook_carries_out_advice():
    env, team = teamenvs.make_vec("cramped_room", 50), agents.scripted_team("cramped_room", temperature=0)
    (obs, infos), advice = env.reset(seed=0), np.tile([env.task.intents.index("dishes"), -1], (50, 1))
    team.reset(0)
    for told in {"advice": advice}, {}:
        obs, *_, infos = env.step(team.act(obs, infos | told))
    assert (env.world.states[:, list(env.task.fields).index("load_0")] == env.task.fields["load_0"].index("dish")).all()


def test_the_intent_wrapper_pays_for_progress():
    def earned(team):
        env = agents.IntentWrapper(teamenvs.make_vec("coordination_ring", 20), progress_reward=1)
        (obs, infos), total = env.reset(seed=0), 0
        team.reset(0)
        for _ in range(60):
            obs, *_, infos = env.step(team.act(obs, infos))
            total += infos["intent_reward"].mean()
        return total

    idle = teamenvs.policy_team(lambda obs: np.full(len(obs), 4), batched=True)
    assert earned(idle) == 0 and earned(agents.scripted_team("coordination_ring")) > 15


def test_an_observation_with_no_cook_is_refused():
    obs, infos = teamenvs.make_vec("cramped_room", 2).reset(seed=0)
    with pytest.raises(teamenvs.InputError, match="where both cooks stand"):
        agents.scripted_team("cramped_room").act(0 * obs, infos)
