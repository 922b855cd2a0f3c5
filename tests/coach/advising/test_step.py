"""Whatever is charged or counted is read from the world's `Step`."""

import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

import agents
import coach
import teamenvs
from teamenvs import InputError
from tests.errands import Errands, Runners, errands_model, errands_task, trained_model
from tests.support import SHED, fitted, scripted_episodes


def to_everybody(model, settings):
    return lambda view: (np.zeros(view.belief.shape[:2], int), np.zeros(len(view.belief)))


class Skipping(BaseParallelWrapper):
    """Plays each joint action twice, and adds up what the team was paid."""

    paid = 0.0

    def step(self, actions):
        for _ in range(2):
            if self.env.agents:
                results = self.env.step({agent: actions[agent] for agent in self.env.agents})
                self.paid += np.mean(list(results[1].values()))
        return results


@pytest.mark.parametrize("size", [None, 3])
def test_a_step_holds_what_happened_and_what_it_cost(size):
    bare = teamenvs.TeamEnv(SHED) if size is None else teamenvs.make_vec(SHED, size)
    env = coach.CoachWrapper(bare, fitted(SHED), to_everybody, cost=2, member_cost=0.25)
    team, step, lifts = agents.scripted_team(SHED), bare.world.last, 0
    obs, infos = env.reset(seed=0)
    for number in range(6):
        before = env.world.states.copy()
        obs, rewards, *_, infos = env.step(team.act(obs, infos))
        assert (step.states == before).all() and (step.clock[:, 1] == number).all()
        assert (step.advice.intents == 0).all() and (step.advice.messages == 2).all()
        assert np.all((rewards["agent_0"] if size is None else rewards) == step.rewards - 2.5)
        lifts += step.events[..., SHED.event_names.index("lifted")].sum()
    assert lifts > 0


def test_advice_in_skipped_frames_is_counted_as_it_is_charged():
    env = Skipping(coach.CoachWrapper(teamenvs.TeamEnv(SHED, max_cycles=6), fitted(SHED), "always", cost=2))
    result = coach.evaluate(env, teamenvs.policy_team(lambda obs: 4), 3)
    assert result.interventions.tolist() == result.episodes.interventions.tolist() == [6] * 3
    assert result.objective.sum() == env.paid == 3 * (-6 - 2 * 6)


def test_the_team_pays_the_whole_cost_when_its_reward_is_the_mean():
    task = errands_task(reward=lambda rewards: np.mean(list(rewards.values())))
    model = coach.fit(teamenvs.record(task, Runners(), 2), max_updates=1)
    env = Skipping(coach.CoachWrapper(Errands(), model, to_everybody, cost=0.5))
    result = coach.evaluate(env, Runners(), 4)
    assert result.objective.sum() == pytest.approx(env.paid)
    assert (result.objective == result.reward - 0.5 * result.episodes.lengths).all()


def test_the_objective_counts_what_was_paid_when_the_first_member_is_absent():
    class Late(Errands):
        def reset(self, seed=None, options=None):
            super().reset(seed, options)
            self.agents.remove("zoe")
            return self.observe(), dict.fromkeys(self.agents, self.info)

    result = coach.evaluate(coach.CoachWrapper(Late(), errands_model(), to_everybody, cost=0.5), Runners(), 4)
    assert (result.objective == result.reward - 0.5 * result.episodes.lengths).all()


def test_a_users_wrapper_may_advise_at_a_price_that_varies():
    class Nagging(teamenvs.Wrapper):
        def after_reset(self, seed, obs, infos):
            self.after_step(obs, infos)

        def after_step(self, obs, infos):
            self.show("advice", np.zeros((2, 2), int), obs, infos)
            self.report("intervention_cost", np.array([1.0, 3.0]), infos)

    result = coach.evaluate(Nagging(teamenvs.make_vec(SHED, 2, max_cycles=4)), agents.scripted_team(SHED), 2)
    assert (result.reward - result.objective).tolist() == [4, 12] and result.messages.tolist() == [8, 8]


def test_the_wrapper_obeys_a_model_that_overrides_its_likelihoods():
    inner = fitted(SHED)

    class Blind(coach.Model):
        policy, dynamics = staticmethod(inner.policy), staticmethod(inner.dynamics)
        summary, action_contexts = staticmethod(inner.summary), staticmethod(inner.action_contexts)

        def action_likelihoods(self, states, actions):
            return np.ones((*actions.shape, 3))

    model, episode = Blind(SHED, inner.first_intents), scripted_episodes(SHED)[0]
    env = coach.CoachWrapper(teamenvs.TeamEnv(SHED), model, "none")
    env.reset(seed=0)
    for actions in episode.actions[:5]:
        env.step(dict(zip(env.agents, actions.tolist(), strict=True)))
    assert np.allclose(env.belief, coach.infer(model, episode).beliefs[5])
    assert not np.allclose(env.belief, coach.infer(inner, episode).beliefs[5], atol=0.01)


def test_a_critic_is_used_at_its_own_cost_or_not_at_all(tmp_path):
    trained_model().save(tmp_path / "m.npz")
    loaded = coach.load(tmp_path / "m.npz", errands_task(advice_cost=5))
    updated = trained_model().update(teamenvs.record(errands_task(), Runners(), 2), forget=0.99)
    for model in loaded, updated:
        assert coach.CoachWrapper(Errands(), model).cost == 0.1
        with pytest.raises(InputError, match=r"trained at a cost of 0\.1"):
            coach.CoachWrapper(Errands(), model, cost=1)
