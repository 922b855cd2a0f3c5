"""The best that intent inference can do: a filter that knows the scripted members' state estimates and rules."""

import numpy as np

from agents.scripted.estimating import EstimatingMind
from agents.scripted.team import DEFAULT_TEMPERATURE, PerMember, ScriptedTeam, scripted_team
from teamenvs import Episodes, InputError, UnsupportedError
from teamenvs.common.limits import check_memory
from teamenvs.data.episodes import check_episodes
from teamenvs.task import NONE, with_rules

_CHUNK_ENTRIES = 1 << 23  # Of one step's observations.


def ceiling_beliefs(
    episodes: Episodes, temperature: PerMember = DEFAULT_TEMPERATURE, *, planning: str | None = None
) -> np.ndarray:
    """Run the exact filter of the scripted team, which no learned one can beat on average.

    Args:
        episodes: uncoached episodes of a rescue or hauling task.
        temperature: that of the team that played them.
        planning: likewise; see `scripted_team`.

    Returns:
        The belief [R, A, X] at each row, before its action is seen.

    Raises:
        InputError: for coached episodes, a task of another family, or beliefs that would pass the memory limit.
    """
    check_episodes("the ceiling filter", episodes)
    task = with_rules(episodes.task, "the ceiling filter")
    if (episodes.advice != NONE).any():
        raise InputError("the ceiling filter takes uncoached episodes")
    team = scripted_team(task, temperature=temperature, planning=planning)
    check_memory(f"the ceiling filter of {len(episodes):,} episodes", 8 * episodes.actions.size * len(task.intents))
    beliefs = np.empty((*episodes.actions.shape, len(task.intents)))
    size = max(_CHUNK_ENTRIES // (task.num_agents * task.observation_size), 1)
    for start in range(0, len(episodes), size):
        _filter(team, episodes, slice(start, start + size), beliefs)
    return beliefs


def _filter(team: ScriptedTeam, episodes: Episodes, chosen: slice, beliefs: np.ndarray) -> None:
    task, starts, lengths = team.task, episodes.offsets[:-1][chosen], episodes.lengths[chosen]
    mind = team.keeper.begin(len(starts))
    if not isinstance(mind, EstimatingMind):
        raise UnsupportedError(f"the scripted members of {task.name!r} keep no state estimate for a ceiling filter")

    shape = len(starts), task.num_agents
    each_intent = [np.full(shape, intent) for intent in range(len(task.intents))]
    belief = np.ones((*shape, len(task.intents)))
    for step in range(lengths.max() + 1):
        in_play, rows, first = step <= lengths, starts + np.minimum(step, lengths), np.full(len(starts), step == 0)
        mind.perceive(task.observations(episodes.states[rows])[0], episodes.actions[rows - 1], first)
        earlier, belief = belief, np.zeros_like(belief)
        for intent, intents in enumerate(each_intent):  # One at a time, so that no [N, A, X, X] is ever held.
            belief += earlier[..., intent, None] * mind.intent_chances(intents, first)
        belief /= belief.sum(axis=2, keepdims=True)
        beliefs[rows[in_play]] = belief[in_play]

        policy = np.stack([team.policy(intents) for intents in each_intent], axis=2)
        weighed = belief * np.take_along_axis(policy, episodes.actions[rows, :, None, None], axis=3)[..., 0]
        belief = np.where(weighed.any(axis=2, keepdims=True), weighed, belief)
