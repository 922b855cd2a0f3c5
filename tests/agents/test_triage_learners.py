import itertools
import pickle
from dataclasses import astuple

import numpy as np
import pytest

import agents
import teamenvs
from agents.triage import HCMAgent, HCMTeam, JointTeam
from agents.triage.hcm import Maps
from agents.triage.team import HCMMind
from teamenvs import InputError, triage_v0
from teamenvs.catalog import parse_layout
from teamenvs.common.rng import CounterRNG, Purpose

G, S = "generalist", "specialist"
TEAMS = {"GG": (G, G), "SG": (S, G), "SS": (S, S)}
E, D, TR, TP = range(4)
MINOR, MODERATE, SERIOUS, CRITICAL = range(1, 5)  # As a state holds them.
TASK = teamenvs.load_task("triage")
SEEDS = 20


def task_of(team, consult="any"):
    return triage_v0.parallel_env(roles=TEAMS[team], consult=consult).task


def generalist_beliefs(generalist, states):
    """The beliefs [N, C] of agent 1, after it evaluates in the first step."""
    mind = HCMMind(TASK, len(states), Maps.of(TASK, [HCMAgent(S), generalist]))
    actions, first = np.full((len(states), 2), E), np.zeros(len(states), bool)
    mind.perceive(TASK.observations(np.array(states))[0], actions, first)
    return mind.beliefs[:, 1]


def test_the_joint_filter():
    team, (unread, read) = JointTeam(), TASK.observations(np.array([[0, 0, 0, 0], [0, SERIOUS, MODERATE, 0]]))[0]
    team._values[0, TR * 4 + TR] = 1
    assert team.act(unread[None], {}).tolist() == [[TR, TR]]
    team.act(read[None], {"first": np.array([False])})
    assert team.beliefs[0] == pytest.approx([0.059623, 0.935262, 0.005115], abs=1e-6)


def test_a_fresh_agents_filter_with_and_without_a_report():
    alone, told = generalist_beliefs(HCMAgent(G), [[0, SERIOUS, MODERATE, 0], [0, SERIOUS, MODERATE, 1]])
    assert alone == pytest.approx([0.462963, 0.469136, 0.067901], abs=1e-6)
    assert told == pytest.approx([0.207005, 0.759494, 0.033501], abs=1e-6)


@pytest.mark.parametrize(
    ("credibility", "known_as", "is_noise", "expected"),
    [(0, 0, False, 0.631818), (1, 0, False, 0.885455), (1, 1, False, 0.810773), (1, 0, True, 0.340909)],
)
def test_accuracy_after_one_consultation(credibility, known_as, is_noise, expected):
    specialist, generalist = pomdp = TASK.pomdp.likelihoods
    agent = HCMAgent(G, {S: pomdp[known_as]}, {S: credibility}, intent_map=np.eye(4)[[E] * 4])
    states = [[0, report, reading, 1] for report, reading in itertools.product(range(1, 5), repeat=2)]
    diagnoses = generalist_beliefs(agent, states).argmax(axis=1)
    arrivals = np.array([1, 0.9, 0.85]) / 2.75
    chances = np.einsum("c,cr,cs->rsc", arrivals, np.full((3, 4), 0.25) if is_noise else specialist, generalist)
    assert chances.reshape(16, 3)[np.arange(16), diagnoses].sum() == pytest.approx(expected, abs=1e-6)


def train_plainly(episodes, seed):
    """The model, written out in NumPy and played in the single environment."""
    env, rng, pomdp = triage_v0.parallel_env(), CounterRNG(), TASK.pomdp
    values, updates = np.zeros((2, 2, 4, 4, 4))
    intent_maps, log_odds, knowledge = np.full((2, 4, 4), 0.25), np.zeros(2), pomdp.likelihoods[::-1]
    rng.reset(seed)
    for episode in range(episodes):
        env.reset(seed=None if episode else seed)
        epsilon = max(0.05, 1 - 0.95 * episode / (0.8 * episodes))
        beliefs, keys, steps = np.full((2, 3), 1 / 3), [0, 0], []
        while env.agents:
            rng.tick(np.array([not steps]))
            utilities = [values[i, keys[i]] @ intent_maps[i, keys[i]] for i in (0, 1)]
            actions = [
                int(4 * draw / epsilon) if draw < epsilon else int(np.argmax(own >= own.max() - 1e-9))
                for draw, own in zip(rng.uniforms(Purpose.ACTION, 2)[0], utilities, strict=True)
            ]
            reward = env.step(dict(zip(env.agents, actions, strict=True)))[1]["agent_0"]
            condition, *readings, consulted = env.world.states[0] - [0, 1, 1, 0]
            steps.append(
                (keys.copy(), actions, reward, condition, readings[::-1] if consulted and env.agents else None)
            )
            for i in (0, 1) if env.agents else ():
                weights, trust = intent_maps[i, keys[i]] + 1e-6, 1 / (1 + np.exp(-log_odds[i]))
                belief = np.einsum("m,s,mst->t", weights, beliefs[i], pomdp.changes[actions[i], :, :, :3])
                belief *= pomdp.likelihoods[i, :, readings[i]]
                belief *= trust * knowledge[i, :, readings[1 - i]] + (1 - trust) / 4 if consulted else 1
                beliefs[i] = belief / belief.sum()
                keys[i] = 1 + int(np.argmax(beliefs[i] >= beliefs[i].max() - 1e-9))
        for i in (0, 1):
            following = None
            for keys, actions, reward, condition, reports in reversed(steps):
                target = reward + (0 if following is None else max(values[i, following] @ intent_maps[i, following]))
                entry, following = (i, keys[i], actions[i], actions[1 - i]), keys[i]
                updates[entry] += 1
                values[entry] += max(0.02, 1 / updates[entry]) * (target - values[entry])
                intent_maps[i, keys[i]] = 0.95 * intent_maps[i, keys[i]] + 0.05 * np.eye(4)[actions[1 - i]]
                if reports:
                    log_odds[i] = np.clip(log_odds[i] + np.log(4 * knowledge[i, condition, reports[i]]), -6, 6)
    return values, intent_maps, 1 / (1 + np.exp(-log_odds))


@pytest.mark.parametrize("episodes", [12, 600])
def test_training_matches_a_plain_version_in_the_environment(episodes):
    members = HCMTeam().train(episodes, seed=3).members
    for member, values, intent_map, credibility in zip(members, *train_plainly(episodes, 3), strict=True):
        np.testing.assert_allclose(member.values, values, atol=1e-9)
        np.testing.assert_allclose(member.intent_map, intent_map, atol=1e-9)
        assert list(member.credibility.values()) == pytest.approx([credibility], abs=1e-9)


@pytest.mark.parametrize("make", [HCMTeam, JointTeam])
@pytest.mark.parametrize("batched", [True, False])
def test_a_score_is_that_of_the_recorded_episodes(make, batched):
    team = make().train(1000)
    played = teamenvs.record(TASK if batched else triage_v0.parallel_env(), team, 300, seed=7)
    rows = played.action_rows[played.row_steps[played.action_rows] > 0]
    score = team.assess(300, seed=7)
    assert score.reward == pytest.approx(played.returns.mean())
    assert score.accuracy == pytest.approx((played.intents[rows] == played.states[rows, :1] + 1).mean())
    assert score.consultations == pytest.approx(played.states[rows, 3].sum() / 300)
    assert team.assess(300, seed=7) == score


def test_accuracy_is_undefined_for_a_team_that_never_waits_for_a_reading():
    values = np.zeros((4, 4, 4))
    values[:, TP] = 1
    score = HCMTeam(members=[HCMAgent(S, values=values), None]).assess(100)
    assert np.isnan([score.accuracy, score.shadow_accuracy]).all()


# An independent implementation's mean return, its deviation over 20 seeds, accuracy, and shadow accuracy.
REFERENCE = {
    (1000, "GG"): [(30.2, 5.6, .768, .768), (26.5, 4.0, .731, .755), (23.0, 2.3, .677, .755), (21.1, 3.2, .661, .757)],
    (1000, "SG"): [(36.1, 0.9, .901, .901), (30.0, 4.1, .869, .894), (28.0, 3.7, .817, .893), (25.9, 2.2, .772, .894)],
    (1000, "SS"): [(37.2, 1.1, .941, .941), (32.4, 2.2, .927, .938), (31.2, 1.5, .897, .935), (30.8, 1.8, .889, .933)],
    (20000, "GG"): [(32.6, 0.9, .772, .772), (29.7, 2.1, .748, .750), (24.0, 1.3, .666, .754), (23.7, 0.9, .663, .754)],
    (20000, "SG"): [(36.4, 0.3, .902, .902), (31.7, 1.2, .877, .889), (29.7, 2.4, .821, .892), (27.9, 0.5, .780, .897)],
    (20000, "SS"): [(37.6, 0.6, .942, .942), (32.4, 1.2, .918, .923), (32.5, 1.1, .906, .928), (32.2, 1.1, .892, .937)],
}  # fmt: skip


@pytest.mark.parametrize(("episodes", "team"), REFERENCE)
def test_learning_results_lie_within_the_reference_spread(episodes, team):
    learners = [(JointTeam, "any"), (HCMTeam, "any"), (HCMTeam, "both"), (HCMTeam, "never")]
    means = []
    for (make, consult), (reward, deviation, *accuracies) in zip(learners, REFERENCE[episodes, team], strict=True):
        trained = [make(task_of(team, consult)).train(episodes, seed) for seed in range(SEEDS)]
        scores = np.array([astuple(each.assess(seed=1000 + seed)) for seed, each in enumerate(trained)])
        assert scores[:, 0].mean() == pytest.approx(reward, abs=deviation)
        assert np.nanmean(scores[:, 1:3], axis=0) == pytest.approx(accuracies, abs=0.02)
        means.append(scores[:, 0].mean())
    assert means[0] > max(means[1:])


def test_credibility_learns_to_ignore_noise():
    def accuracy(members, learns):
        teams = [HCMTeam(task_of("SS"), members) for _ in range(SEEDS)]
        for seed, team in enumerate(teams):
            team.train(5000, seed, report_noise=1, learn_credibility=learns)
        credibility = np.mean([member.credibility[S] for team in teams for member in team.members])
        return np.mean([team.assess(3000, report_noise=1).accuracy for team in teams]), credibility

    wary, learned = accuracy([None, None], learns=True)
    gullible, fixed = accuracy([HCMAgent(S, credibility={S: 1})] * 2, learns=False)
    assert learned < 0.02
    assert fixed == 1
    assert wary > gullible + 0.02


def test_an_agent_keeps_what_it_knows_of_each_role_across_teams():
    veteran = HCMTeam().train(2000).members[0]
    second = HCMTeam(task_of("SS"), [veteran, None])
    assert second.members[0].credibility == {G: veteran.credibility[G], S: 0.5}
    np.testing.assert_array_equal(second.members[0].knowledge[S], TASK.pomdp.likelihoods[0])
    np.testing.assert_array_equal(second.members[0].values, veteran.values)

    steps = veteran.updates.sum()
    travelled = second.train(500).members[0]
    assert travelled.credibility[S] > 0.9
    assert travelled.updates.sum() > steps == veteran.updates.sum()
    assert HCMTeam(TASK, [travelled, None]).members[0].credibility[G] == veteran.credibility[G]


def advised(team, advice, task=TASK):
    team.reset(0)
    obs = task.observations(np.zeros((1, 4), int))[0]
    return team.act(obs, {"advice": np.array([advice])})


def test_advice_makes_a_member_sure_even_before_the_first_reading():
    team = HCMTeam(p_accept=[1, 0]).train()
    assert advised(team, [3, 3])[0, 0] == TP
    assert team.intents.tolist() == [[3, 0]]
    np.testing.assert_allclose(team.beliefs, [[[0, 0, 1], [1 / 3] * 3]])


def test_a_reading_that_rules_out_the_advice_starts_the_belief_afresh():
    task = parse_layout(
        'family = "triage"\nroles = ["seer", "seer"]\n'
        'new_roles = [{name = "seer", fair = [1, 0, 0, 0], serious = [0, 0, 1, 0], critical = [0, 0, 0, 1]}]'
    )
    team = HCMTeam(task)
    advised(team, [1, 1], task)
    team.act(task.observations(np.array([[2, CRITICAL, CRITICAL, 1]]))[0], {"first": np.array([False])})
    assert team.beliefs.tolist() == [[[0, 0, 1]] * 2]


def test_the_scripted_team_is_the_pair_that_training_gives_by_default():
    scripted = teamenvs.record(TASK, agents.scripted_team(TASK, temperature=0), 500)
    trained = teamenvs.record(TASK, pickle.loads(pickle.dumps(HCMTeam().train())), 500)
    np.testing.assert_array_equal(scripted.actions, trained.actions)
    assert (scripted.intents[scripted.offsets[:-1]] == 0).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HCMTeam("movers"), "triage family"),
        (lambda: HCMTeam(members=[HCMAgent(G), HCMAgent(S)]), "agent_0 of this task is a specialist"),
        (lambda: HCMTeam(members=[HCMAgent(S)]), "each of the two seats"),
        (lambda: HCMTeam(members=["agent.json", None]), "an HCMAgent or None"),
        (lambda: HCMTeam().train(0), "episodes must be a whole number"),
        (lambda: JointTeam().train(10**12), "episodes must be a whole number from 1 to"),
        (lambda: HCMTeam().assess(report_noise=2), "report_noise"),
        (lambda: HCMTeam().beliefs, "until it has acted"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
