"""The coach works out who listens."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.acceptance import ALIKE, RATES, WEIGHTS, AcceptancePrior
from coach.learning.behaviour import indexed
from coach.learning.filtering import BatchFilter
from teamenvs import Episodes, InputError
from tests.support import SHED, VILLAGE, fitted, same_episodes, scripted_episodes


def at_random(model, settings):
    def decide(view):
        intents = (view.state[:, :2] + view.steps_left[:, None]) % view.belief.shape[2]
        return np.where(view.steps_left[:, None] % 4, -1, intents), np.zeros(len(intents))

    return decide


def coached(task, truth, count=100, strategy=at_random, size=50, **told):
    env = coach.CoachWrapper(teamenvs.make_vec(task, size), fitted(task), strategy, **told)
    return teamenvs.record(env, agents.scripted_team(task, truth), count, seed=5)


def test_the_filter_is_the_bayesian_mixture_of_filters_that_were_told():
    model, episode = fitted(VILLAGE), coached(VILLAGE, 0.5, 1)
    steps, rows = episode.action_rows, np.arange(len(episode.states))
    told = np.array([coach.infer(model, episode, rate).beliefs for rate in RATES])  # [H, R, A, X]
    probs = (told[:, steps] * model.action_likelihoods(episode.states[steps], episode.actions[steps])).sum(axis=3)
    likelihoods = np.pad(probs, ((0, 0), (1, 0), (0, 0)), constant_values=1).cumprod(1)
    alike, weights, members = np.array([*ALIKE, 0]) * WEIGHTS, np.zeros_like(likelihoods), np.arange(probs.shape[2])
    for kinds in map(list, itertools.product(range(3), repeat=len(members))):  # Every team that there can be.
        prior = ((WEIGHTS - alike) / (1 - alike.sum()))[kinds].prod() * (1 - alike.sum())
        prior += alike[kinds[0]] * (len(set(kinds)) == 1)
        weights[kinds, :, members] += prior * likelihoods[kinds, :, members].prod(axis=0)
    weights /= weights.sum(axis=0)
    found = coach.infer(model, episode)
    np.testing.assert_allclose(found.beliefs[rows], (weights[..., None] * told).sum(axis=0), atol=1e-12)
    np.testing.assert_allclose(found.acceptance, np.tensordot(RATES, weights, 1), atol=1e-12)
    hindsight = np.array([coach.infer(model, episode, rate).smoothed for rate in RATES])
    np.testing.assert_allclose(
        found.smoothed[steps], (weights[:, -1:, :, None] * hindsight).sum(axis=0)[steps], atol=1e-8
    )
    assert np.ptp(found.acceptance) > 0.1


@pytest.mark.parametrize("rarity", [1e-2, 1e-7, 1e-15])
def test_a_large_team_that_ignores_advice_is_deaf_however_rare_that_was(rarity):
    """The odds of both "all never listen" and "all sometimes do" pass any float, and only their ratio decides."""
    members = 32
    first_intents, shown = np.tile([1.0, 0.0], (members, 1)), np.tile([1.0, 0.0], (1, members, 1))
    inputs = first_intents[None], *indexed(shown), np.tile(np.eye(2), (1, members, 1, 1)), np.zeros(1, int)
    model = SimpleNamespace(first_intents=first_intents, filter_reader=lambda: SimpleNamespace(read=lambda *_: inputs))
    weights = np.tile([rarity, rarity, 1 - 2 * rarity], (members, 1))
    live = BatchFilter(model, 1, AcceptancePrior(np.tile(RATES, (members, 1)), weights))
    live.observe(None, None, np.ones(1, bool))
    live.advise(np.ones((1, members), int))
    live.observe(None, None, np.zeros(1, bool))
    assert live.acceptance.max() < 1e-6 and np.allclose(live.belief, first_intents)


def test_the_wrapper_believes_what_infer_does():
    env = coach.CoachWrapper(teamenvs.TeamEnv(VILLAGE), fitted(VILLAGE), at_random, p_accept=[None, 0.8])
    team, seen = agents.scripted_team(VILLAGE, [0, 0.8]), []
    act = team.act
    team.act = lambda obs, infos: (seen.append((env.belief, env.acceptance)), act(obs, infos))[1]
    episodes = teamenvs.record(env, team, 4)
    found = coach.infer(env.model, episodes, [None, 0.8])
    for live, offline in zip(zip(*seen, strict=True), (found.beliefs, found.acceptance), strict=True):
        np.testing.assert_allclose(live, offline[episodes.action_rows], atol=1e-12)
    assert found.acceptance[:, 0].min() < 0.2
    np.testing.assert_allclose(found.acceptance[:, 1], 0.8)


@pytest.mark.xdist_group("movers")
def test_it_stops_paying_for_ignored_advice_whatever_the_batch_size():
    inferred, trusting = coached("movers", 0, strategy="plan"), coached("movers", 0, strategy="plan", p_accept=1)
    assert inferred.interventions.mean() <= 2.5 < trusting.interventions.mean() / 3
    assert same_episodes(inferred[:14], coached("movers", 0, 14, "plan", size=7))


@pytest.mark.parametrize("task", ["flood", "village"])
def test_a_deaf_team_is_soon_left_alone(task):
    env = coach.CoachWrapper(teamenvs.make_vec(task, 200), fitted(task, None))
    assert teamenvs.record(env, agents.scripted_team(task, 0), 200, seed=5).interventions.mean() <= 2.5


def test_a_member_who_was_never_advised_is_judged_by_its_teammate():
    episodes = coached(VILLAGE, 0, 20, advisable=0)
    assert (episodes.advice[:, 1] == -1).all()
    acceptance = coach.infer(fitted(VILLAGE), episodes).acceptance
    assert acceptance[episodes.offsets[1:] - 1, 1].mean() < acceptance[0, 1] - 0.15


# With no labels, guided is known to put one of these rates too low: 0.61 for 0.7.
@pytest.mark.parametrize(
    ("learner", "labelled", "error"), [("guided", 1, 0.04), ("pooled", 0, 0.06), ("guided", 0, 0.1)]
)
@pytest.mark.parametrize("truth", [[1, 0], [0.3, 0.7]])
def test_fit_estimates_acceptance(truth, learner, labelled, error, tmp_path):
    episodes = Episodes.concatenate([scripted_episodes(SHED), coached(SHED, truth, 200)]).keep_labels(labelled)
    coach.fit(episodes, learner).save(tmp_path / "model.npz")
    model = coach.load(tmp_path / "model.npz")
    assert model.settings["p_accept"] == pytest.approx(truth, abs=error)
    env = coach.CoachWrapper(teamenvs.TeamEnv(SHED), model, "none")
    env.reset()
    assert env.acceptance == pytest.approx(model.settings["p_accept"])


def test_an_update_is_a_fit_to_what_is_not_forgotten():
    old, new = scripted_episodes(SHED)[:60], coached(SHED, [1, 0], 40)
    model = coach.fit(old, rounds=3)
    for forget, kept in (0, old), (0.25, old[15:]), (1, old[:0]):
        updated, expected = model.update(new, forget=forget), coach.fit(Episodes.concatenate([kept, new]), rounds=3)
        assert updated.settings == expected.settings
        np.testing.assert_array_equal(updated.policy(new.states), expected.policy(new.states))
    assert model.settings["episodes"] == 60


def test_a_loaded_model_keeps_what_it_knew_through_an_update(tmp_path):
    fitted(SHED).update(coached(SHED, [1, 0])).save(tmp_path / "model.npz")
    loaded, new, test = (
        coach.load(tmp_path / "model.npz"),
        scripted_episodes(SHED, 3, 8),
        scripted_episodes(SHED, 200, 9),
    )
    updated = loaded.update(new)
    before, after, alone = (coach.infer(each, test).log_likelihood for each in (loaded, updated, coach.fit(new)))
    assert after > before - 0.02 > alone + 0.05
    assert updated.settings["p_accept"] == loaded.settings["p_accept"]


@pytest.mark.parametrize("told", [None, [1, 0]])
def test_a_little_advice_does_not_outweigh_what_a_loaded_model_knew_of_who_listens(told, tmp_path):
    coach.fit(coached(SHED, [1, 0]), p_accept=told, rounds=3).save(tmp_path / "model.npz")
    loaded, new = coach.load(tmp_path / "model.npz"), coached(SHED, 1, 3)
    kept, forgotten = (loaded.update(new, forget=forget) for forget in (0, 1))
    assert kept.settings["p_accept"] == pytest.approx([1, 0], abs=0.08)
    assert forgotten.settings["p_accept"][1] > 0.6
    assert coach.infer(kept, new).acceptance[0] == pytest.approx(kept.settings["p_accept"])


def test_the_learned_team_listens_as_it_was_seen_to():
    deaf = fitted(SHED).update(coached(SHED, [1, 0]))

    def shares(model, p_accept=None):
        env = coach.CoachWrapper(teamenvs.make_vec(SHED, 50), model, at_random)
        played = teamenvs.record(env, coach.LearnedTeam(model, env, p_accept), 50, seed=0)
        is_advised = played.advice[:, 0] != -1
        return (played.intents == played.advice)[is_advised].mean(axis=0)

    assert shares(fitted(SHED)).tolist() == [1, 1]
    assert shares(deaf, [0, None]) == pytest.approx(shares(deaf, 0), abs=0.1)
    assert shares(deaf)[0] > 0.9 > 0.6 > shares(deaf)[1]


def test_concatenated_episodes_are_whole_and_can_be_filed(tmp_path):
    one, other = scripted_episodes(SHED)[:3], coached(SHED, 1, 2)
    joined = Episodes.concatenate([one, other])
    assert joined.ids == ("0/0", "0/1", "0/2", "1/0", "1/1")
    assert np.array_equal(joined[3:].advice, other.advice) and np.array_equal(joined[:3].states, one.states)
    assert same_episodes(Episodes.concatenate([one[:1], one[1:]]), one)
    teamenvs.write_episodes(joined, tmp_path / "joined.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "joined.csv", SHED), joined)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Episodes.concatenate([]), "one or more"),
        (lambda: Episodes.concatenate([scripted_episodes(SHED), scripted_episodes(VILLAGE)]), "do not mix"),
        (lambda: fitted(SHED).update(scripted_episodes(VILLAGE)), "layout is not that of"),
        (lambda: fitted(SHED).update(scripted_episodes(SHED), forget=2), "forget must be"),
        (lambda: coach.infer(fitted(SHED), scripted_episodes(SHED), [None]), "one for each of 2"),
        (lambda: coach.infer(fitted(SHED), scripted_episodes(SHED), [None, "1"]), "p_accept must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
