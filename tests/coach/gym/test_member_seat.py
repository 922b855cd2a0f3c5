import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks

import agents
import coach
import coach.gym
import teamenvs
from teamenvs import InputError
from tests.support import fitted


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("is_coached", [False, True])
def test_replaying_a_scripted_members_actions_replays_its_episodes(seat, is_coached):
    model = fitted("flood") if is_coached else None
    whole = teamenvs.make_vec("flood", 4)
    episodes = teamenvs.record(
        coach.CoachWrapper(whole, model) if model else whole, agents.scripted_team("flood"), 4, 3
    )
    env = gymnasium.make("coach/FloodSeat-v0", seat=seat, model=model)
    task = env.unwrapped.task
    assert episodes.interventions.any() == is_coached
    for index in range(4):
        episode = episodes[index]
        obs, info = env.reset(seed=None if index else 3)
        sights = task.observations(episode.states)[0][:, seat, : task.blocks["agent"].start]
        for row in episode.action_rows:
            # The seat is given its own agent's sight and nothing else of the state.
            assert obs[: sights.shape[1]].tolist() == sights[row].tolist()
            advice = episode.advice[row, seat]
            assert info.get("advice", -1) == advice
            assert obs[task.blocks["advice"]].tolist() == (np.arange(4) == advice).tolist()
            obs, reward, _, _, info = env.step(episode.actions[row, seat])
            assert reward == episode.rewards[row]


def test_what_the_seat_cannot_see_does_not_change_its_observation():
    seen, states = [], []
    for teammates_action in (3, 4):  # Right, or stay: out of sight either way.
        env = gymnasium.make("coach/MoversSeat-v0", teammates=teamenvs.policy_team(lambda _, a=teammates_action: a))
        env.reset(seed=0)
        seen.append(env.step(4)[0].tolist())
        states.append(env.unwrapped.team_env.state().tolist())
    assert seen[0] == seen[1]
    assert states[0] != states[1]


def test_envs_given_one_team_do_not_share_its_mind():
    def run(**settings):
        env = gymnasium.make_vec("coach/FloodSeat-v0", 3, vectorization_mode="sync", **settings)
        env.reset(seed=0)
        return np.array([env.step([4] * 3)[0] for _ in range(20)])

    assert np.array_equal(run(teammates=agents.scripted_team("flood")), run())


def test_masks_follow_the_seat():
    env = gymnasium.make("coach/FloodSeat-v0", seat=0)
    _, info = env.reset(seed=0)
    assert get_action_masks(env).tolist() == info["action_mask"].tolist() == [1, 1, 1, 0, 1, 1]
    env.step(0)
    assert get_action_masks(env).tolist() == [1, 1, 0, 0, 1, 1]


def test_a_coach_is_fitted_or_loaded_and_charges_for_its_advice(tmp_path):
    fitted("flood").save(tmp_path / "model.npz")
    for settings in ({"coached": True}, {"model": tmp_path / "model.npz"}):
        env = gymnasium.make("coach/FloodSeat-v0", strategy="once", cost=2, **settings)
        assert env.reset(seed=0)[1]["advice"] >= 0
        assert [env.step(4)[1] for _ in range(2)] == [-2, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"teammates": len}, "a team has reset"),
        ({"strategy": "once"}, "needs coached=True"),
        ({"model": 3}, "expected a coach.Model"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make("coach/FloodSeat-v0", **settings)
