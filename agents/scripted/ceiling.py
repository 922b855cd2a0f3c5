"""The best that intent inference can do: a filter that knows the scripted members' state estimates and rules."""

import numpy as np

from agents.scripted.estimating import EstimatingMind
from agents.scripted.team import DEFAULT_TEMPERATURE, PerMember, ScriptedTeam
from teamenvs import Episodes, InputError, UnsupportedError
from teamenvs.data.episodes import check_episodes
from teamenvs.task import NONE, with_rules


def ceiling_beliefs(episodes: Episodes, temperature: PerMember = DEFAULT_TEMPERATURE) -> np.ndarray:
    """Return the belief [R, A, X] at each row of uncoached scripted episodes, before its action is seen."""
    check_episodes("the ceiling filter", episodes)
    task = with_rules(episodes.task, "the ceiling filter")
    if (episodes.advice != NONE).any():
        raise InputError("the ceiling filter takes uncoached episodes")
    team = ScriptedTeam(task, temperature=temperature)
    mind = team.keeper.begin(len(episodes))
    if not isinstance(mind, EstimatingMind):
        raise UnsupportedError(f"the scripted members of {task.name!r} keep no state estimate for a ceiling filter")

    shape = len(episodes), task.num_agents
    each_intent = [np.full(shape, intent) for intent in range(len(task.intents))]
    beliefs = np.empty((len(episodes.states), task.num_agents, len(task.intents)))
    belief = np.ones((*shape, len(task.intents)))
    for step in range(episodes.lengths.max() + 1):
        in_play = step <= episodes.lengths
        rows, first = (
            episodes.offsets[:-1] + np.minimum(step, episodes.lengths),
            np.full(len(episodes), step == 0),
        )
        mind.perceive(task.observations(episodes.states[rows])[0], episodes.actions[rows - 1], first)
        dynamics = np.stack([mind.intent_chances(intents, first) for intents in each_intent], axis=2)
        belief = np.einsum("nax,naxy->nay", belief, dynamics)
        belief /= belief.sum(axis=2, keepdims=True)
        beliefs[rows[in_play]] = belief[in_play]

        policy = np.stack([team.policy(intents) for intents in each_intent], axis=2)
        weighed = belief * np.take_along_axis(policy, episodes.actions[rows, :, None, None], axis=3)[..., 0]
        belief = np.where(weighed.any(axis=2, keepdims=True), weighed, belief)
    return beliefs
