"""Logs as they really come: with outliers, large offsets, gaps and other libraries' types."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import coach
import teamenvs
from coach.learning.networks import scaling_of
from teamenvs import Episodes, InputError
from tests.errands import Errands, Runners, errands_model, errands_task, features
from tests.support import VILLAGE, fitted, same_episodes, scripted_episodes


def dials(seed, continuous=False, count=16):
    """With intent 0 a member says whether its dial is high, and with intent 1 whether it is low."""
    rng = np.random.default_rng(seed)
    seen, intents = rng.normal(size=(count, 30, 2, 1)), np.cumsum(rng.random((count, 30, 2)) < 0.05, axis=1) % 2
    pull = seen * (1 - 2 * intents[..., None])
    actions = pull + 0.1 * rng.normal(size=pull.shape) if continuous else (pull[..., 0] > 0).astype(int)
    return {"observations": seen, "actions": actions, "intents": intents}


def fit(log):
    return coach.fit(Episodes.from_arrays(**log), max_updates=50)


@cache
def clean_model(continuous=False):
    return fit(dials(0, continuous))


def accuracy(model, log):
    return coach.infer(model, Episodes.from_arrays(**log)).accuracy


@pytest.mark.parametrize(
    ("column", "value", "count"), [("observations", 1e6, 1), ("observations", -9999, 90), ("actions", 1e30, 1)]
)
def test_outliers_do_not_drown_the_rest(column, value, count):
    log = dials(0, continuous := column == "actions")
    log[column].flat[np.random.default_rng(0).choice(log[column].size, count, replace=False)] = value
    assert accuracy(fit(log), dials(1, continuous)) > 0.9


def test_rare_values_are_no_outliers():
    flag, sparse = np.arange(1000) < 3, np.r_[np.zeros(980), np.arange(1, 21)]
    factors = scaling_of(np.stack([flag, sparse, np.r_[flag[:-1], 1e6]], axis=1))[1]
    assert np.allclose(factors, [1, 1 / sparse.std(), 1])


@pytest.mark.parametrize(("offset", "unit", "continuous"), [(5.4e6, 0.1, False), (1.7e9, 1, True)])
def test_an_offset_changes_nothing(offset, unit, continuous, tmp_path):
    def moved(log):
        return log | {key: offset + unit * log[key] for key in ["observations", "actions"][: 1 + continuous]}

    fit(moved(dials(0, continuous))).save(tmp_path / "model.npz")
    log = moved(dials(1, continuous))
    teamenvs.write_episodes(Episodes.from_arrays(**log), tmp_path / "log.npz")
    model = coach.load(tmp_path / "model.npz")
    beliefs = coach.infer(model, teamenvs.read_episodes(tmp_path / "log.npz")).beliefs
    expected = coach.infer(clean_model(continuous), Episodes.from_arrays(**dials(1, continuous))).beliefs
    errors = abs(beliefs - expected)  # Training magnifies the last digits, and differently on each processor.
    assert errors.mean() < 0.001 and errors.max() < 0.02
    live = coach.Filter(model)
    live.reset(log["observations"][0, 0])
    assert np.allclose(live.step(log["actions"][0, 0], log["observations"][0, 1]), beliefs[1])


def test_an_env_keeps_the_digits_of_its_features():
    task = errands_task(features=lambda env: 5.4e6 + features(env))
    moved, plain = (teamenvs.record(each, Runners(), 30) for each in (task, errands_task()))
    beliefs = [coach.infer(coach.fit(episodes, max_updates=5), episodes).beliefs for episodes in (moved, plain)]
    assert np.allclose(*beliefs, atol=0.01)


def test_a_last_axis_of_one_does_not_make_integers_continuous():
    log = dials(0) | {"rewards": np.ones((16, 30))}
    columns = {key: log[key][..., None] for key in ("actions", "intents", "rewards")}
    assert same_episodes(Episodes.from_arrays(**log | columns), expected := Episodes.from_arrays(**log))
    floats = log | {"actions": columns["actions"].astype(np.float32)}
    assert same_episodes(Episodes.from_arrays(**floats, num_actions=2), expected)
    with pytest.warns(UserWarning, match="num_actions"):
        assert Episodes.from_arrays(**floats).task.is_continuous
    with pytest.raises(InputError, match="one-hot"):
        Episodes.from_arrays(**log | {"actions": np.eye(2, dtype=int)[log["actions"]]})


GAPS = {
    "masked": lambda values, gaps: np.ma.array(np.where(gaps, 99, values), mask=gaps),
    "masked rows": lambda values, gaps: [*np.ma.array(np.where(gaps, 99, values), mask=gaps)],
    "NaN": lambda values, gaps: np.where(gaps, np.nan, values),
    "None": lambda values, gaps: np.where(gaps, None, values).tolist(),
    "nullable": lambda values, gaps: pd.DataFrame(values, dtype="Int64").mask(gaps),
}


@pytest.mark.parametrize("form", GAPS)
def test_every_kind_of_gap_is_a_missing_action_or_label(form):
    log, gaps = dials(0, count=1), np.random.default_rng(0).random((30, 2)) < 0.4
    episodes = Episodes.from_arrays(**log | {key: [GAPS[form](log[key][0], gaps)] for key in ("actions", "intents")})
    for key in "actions", "intents":
        assert (getattr(episodes, key)[:-1] == np.where(gaps, -1, log[key][0])).all()
    assert coach.infer(clean_model(), episodes).accuracy > 0.7


def test_a_negative_action_is_not_guessed_at():
    log = dials(0)
    with pytest.raises(InputError, match="Number them from 0, and mask"):
        Episodes.from_arrays(**log | {"actions": log["actions"] - 1})


@pytest.mark.parametrize("continuous", [False, True])
def test_logs_with_gaps_and_absences_are_learned_stored_and_followed_live(continuous, tmp_path):
    def patchy(seed):
        log, rng = dials(seed, continuous), np.random.default_rng(seed)
        log["present"] = np.ones((16, 30, 2), bool)
        log["present"][::2, 10:15, 1] = log["present"][1::4, :5] = False
        for key in "observations", "actions":
            gaps = rng.random(log[key].shape) < 0.1
            log[key] = np.ma.array(np.where(gaps, 12345, log[key]), mask=gaps)
            log[key][~log["present"]] = np.nan if key == "observations" else -7
        return log

    model, log = fit(patchy(0)), patchy(1)
    teamenvs.write_episodes(Episodes.from_arrays(**log), tmp_path / "log.npz")
    episodes = teamenvs.read_episodes(tmp_path / "log.npz")
    result, there = coach.infer(model, episodes), log["present"].reshape(-1, 2)
    assert result.accuracy > 0.85 and coach.accuracy(result.smoothed, episodes) > 0.93
    assert (episodes.acted[episodes.action_rows] == there & ~log["actions"].mask.reshape(-1, 2)).all()
    assert ((episodes.intents[episodes.action_rows] >= 0) == there).all()

    live, beliefs = coach.Filter(model), result.beliefs.reshape(16, 31, 2, 2)
    assert np.allclose(live.reset(log["observations"][:, 0], present=log["present"][:, 0]), beliefs[:, 0])
    for step in range(1, 30):
        found = live.step(log["actions"][:, step - 1], log["observations"][:, step], present=log["present"][:, step])
        assert np.allclose(found, beliefs[:, step])

    rows = episodes.action_rows
    likelihoods = model.action_likelihoods(episodes.states[rows], episodes.actions[rows])
    assert (likelihoods[~episodes.acted[rows]] == 1).all()


def test_a_task_with_rules_may_lack_an_action_but_not_a_state():
    episodes = scripted_episodes(VILLAGE)[0]
    live = coach.Filter(fitted(VILLAGE))
    belief = live.reset(episodes.states[0])
    dynamics = fitted(VILLAGE).dynamics(episodes.states[:1], episodes.actions[:1], episodes.states[1:2])[0]
    assert np.allclose(live.step([episodes.actions[0, 0], None], episodes.states[1])[1], belief[1] @ dynamics[1])
    with pytest.raises(InputError, match="masked"):
        live.step([0, 0], np.ma.array(episodes.states[1], mask=True))


def test_the_filter_takes_an_envs_own_actions(tmp_path):
    def shifted():
        env = Errands()
        env.action_spaces["zoe"] = spaces.Discrete(4, start=-1)
        return env

    errands_model().save(tmp_path / "model.npz")
    model = coach.load(tmp_path / "model.npz", errands_task(make_env=shifted))
    episodes, live = teamenvs.record(errands_task(), Runners(), 5), coach.Filter(model)
    assert (episodes.actions[:, 0] == 0).any()
    expected, (features, available) = coach.infer(errands_model(), episodes).beliefs, model.task.unpack(episodes.states)
    own = np.where(episodes.acted, episodes.actions + np.array([-1, 0, 10]), None)
    for row, step in enumerate(episodes.row_steps):
        seen = features[row], available[row]
        assert np.allclose(live.step(own[row - 1], *seen) if step else live.reset(*seen), expected[row])
    with pytest.raises(InputError, match="zoe must be from -1 to 2, not 3"):
        live.step([3, 0, 10], *seen)
