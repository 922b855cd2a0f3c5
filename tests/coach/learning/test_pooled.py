from dataclasses import replace

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.backoff import BackoffEstimator, BackoffTable
from teamenvs import Context, InputError
from tests.support import BARN, SHED, fitted, reference, scripted_episodes


@pytest.mark.parametrize(
    ("name", "with_labels", "without"),
    [("movers", 0.92, 0.92), ("cleanup", 0.80, 0.77), ("flood", 0.86, 0.85), ("blackout", 0.78, 0.77)],
)
def test_accuracy_on_the_authors_episodes(name, with_labels, without):
    train, test = (teamenvs.read_episodes(reference(f"{name}_{part}.csv.gz"), name) for part in ("train", "test"))
    assert coach.infer(coach.fit(train), test).accuracy >= with_labels
    assert coach.infer(coach.fit(train, ignore_labels=True), test).accuracy >= without


def uniform(width):
    return lambda chosen: np.full((len(chosen), 1, 1, width), 1 / width)


def test_each_context_leans_on_the_coarser_one():
    def contexts(features):
        return [Context(2, []), Context(4, [np.array(features)[:, None, None]])]

    base = uniform(2)
    table = BackoffEstimator(contexts([0, 1]), (2, 1, 1), base).table(np.array([[[[6.0, 0]], [[0, 2]]]]))
    found = BackoffTable("policy", *table, 2).look_up(contexts([0, 1, 9]), (3, 1, 1), base)[:, 0, 0, 0]
    coarse = (6 + 2 * 0.5) / (8 + 2)
    np.testing.assert_allclose(found, [(6 + 4 * coarse) / 10, 4 * coarse / 6, coarse])


@pytest.mark.parametrize(("concentration", "is_stronger"), [(0.3, False), (1000, True)])
def test_strengths_follow_how_much_contexts_differ(concentration, is_stronger):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([concentration] * 3, 300)
    hierarchy = BackoffEstimator([Context(10, [np.arange(300)[:, None, None]])], (300, 1, 1), uniform(3))
    hierarchy.tune([rng.multinomial(10, chances)[None, :, None].astype(float) for _ in range(2)])
    assert hierarchy.strengths[0] > 20 if is_stronger else hierarchy.strengths[0] < 5


def test_each_team_is_best_predicted_by_its_own_model():
    teams = [agents.scripted_team(BARN), agents.scripted_team(BARN, temperature=[0.1, 1], distraction=0.2)]
    models = [coach.fit(teamenvs.record(BARN, team, 300, seed=1, labelled=0)) for team in teams]
    for own, team in enumerate(teams):
        test = teamenvs.record(BARN, team, 300, seed=2)
        scores = [coach.infer(model, test).log_likelihood for model in models]
        assert scores[own] > scores[1 - own] + 0.03


def at_random(model, settings):
    rng = np.random.default_rng(0)

    def decide(view):
        size = len(view.state)
        return np.where(rng.random((size, 1)) < 0.08, rng.integers(4, size=(size, 2)), -1), np.zeros(size)

    return decide


@pytest.mark.parametrize("labelled", [0, 1])
def test_advice_is_not_mistaken_for_a_habit(labelled):
    env = coach.CoachWrapper(teamenvs.make_vec("flood", 500), fitted("flood"), at_random)
    coached = teamenvs.record(env, agents.scripted_team("flood", p_accept=0.7), 500, labelled=labelled)
    blind = replace(coached, advice=np.full_like(coached.advice, -1))
    test = scripted_episodes("flood", seed=1)
    aware, unaware = (coach.infer(coach.fit(episodes, p_accept=0.7), test) for episodes in (coached, blind))
    assert aware.accuracy > 0.85 and aware.log_likelihood > unaware.log_likelihood + 0.01


@pytest.mark.parametrize("learner", ["btil", "pooled"])
def test_refused_advice_contradicts_certain_acceptance(learner):
    env = coach.CoachWrapper(teamenvs.make_vec(SHED, 20), fitted(SHED), "always")
    refusing = teamenvs.record(env, agents.scripted_team(SHED, p_accept=0), 20)
    with pytest.raises(InputError, match=r"episode \d+, step \d+: the intent of agent_\d is impossible"):
        coach.fit(refusing, learner, p_accept=1)


def test_one_member_may_have_no_labels():
    episodes = scripted_episodes(BARN)
    model = coach.fit(replace(episodes, intents=np.where([True, False], episodes.intents, -1).astype(np.int16)))
    test = scripted_episodes(BARN, seed=1)
    assert coach.infer(model, test).accuracy > coach.infer(fitted(BARN), test).accuracy - 0.02


def test_a_single_short_episode_can_be_fitted():
    episodes = teamenvs.record(teamenvs.make_vec(SHED, 1, max_cycles=1), agents.scripted_team(SHED), 1)
    for learner in "btil", "pooled":
        assert np.isfinite(coach.fit(episodes, learner).value_table).all()


def test_the_report_tells_a_good_model_from_a_poor_one():
    episodes = scripted_episodes("flood").keep_labels(0.3)
    good, poor = (
        coach.report(fitted("flood"), episodes),
        coach.report(coach.fit(episodes[:3], "btil"), episodes[:3]),
    )
    assert good.accuracy > 0.84 and -0.35 < good.log_likelihood < 0 and poor.accuracy is None
    for intent, shares in good.completions.items():
        assert sum(shares.values()) == pytest.approx(1)
        assert shares["intended"] > max(0.9, poor.completions[intent]["intended"])


def test_the_report_refits_as_the_model_was_fitted():
    episodes = scripted_episodes(SHED)[:50]
    model = coach.fit(episodes, "btil", max_updates=1)
    held_out = np.arange(50) % 5 == 4
    expected = coach.infer(coach.fit(episodes[~held_out], "btil", max_updates=1), episodes[held_out])
    assert coach.report(model, episodes).log_likelihood == expected.log_likelihood


def test_a_single_label_is_no_worse_than_none():
    episodes = scripted_episodes("flood")
    intents = np.full_like(episodes.intents, -1)
    intents[0] = episodes.intents[0]
    one, none = coach.fit(replace(episodes, intents=intents)), coach.fit(episodes, ignore_labels=True)
    assert coach.infer(one, episodes).accuracy > coach.infer(none, episodes).accuracy - 0.005
