"""Learning from further episodes, by fitting again to the old and the new together."""

from coach.learning.acceptance import PAccept
from coach.learning.acceptance_fitting import learned_acceptance
from coach.learning.behaviour import Learned, check_same_world
from coach.learning.fitting import learn, options_used
from coach.learning.simulation import LearnedTeam
from teamenvs import Episodes, InputError, Task, record
from teamenvs.common.errors import check_number
from teamenvs.data.episodes import check_episodes
from teamenvs.data.sharing import batch_for

_USUAL_EPISODES = 500  # For a model that does not say how many it learned from.


def updated(model: Learned, episodes: Episodes, forget: float, p_accept: PAccept) -> Learned:
    """See `Model.update`."""
    check_episodes("update", episodes)
    check_same_world(model, episodes.task)
    settings = model.settings
    if settings.get("ignore_labels"):
        episodes = episodes.keep_labels(0)
    new, share = episodes, 1 - check_number("forget", forget, 0, 1)
    if kept := round(share * settings.get("episodes", _USUAL_EPISODES)):
        old = _rehearsed(model, kept) if model.episodes is None else model.episodes[-kept:]
        episodes = Episodes.concatenate([old, episodes])
    found = learn(episodes, model.learner, p_accept, False, options_used(model.learner, settings))
    assert isinstance(found, Learned)
    found.settings["ignore_labels"] = settings.get("ignore_labels", False)
    if "acceptance_prior" in settings:  # The episodes behind it may be gone, or have been played by `train`.
        found.settings |= learned_acceptance(found, new, p_accept, settings, share)
    return found


def _rehearsed(model: Learned, count: int) -> Episodes:
    """A model's file holds no episodes, which may be people's. So the learned team plays some to stand in for them."""
    if not isinstance(model.task, Task):
        raise InputError(
            f"a loaded model has no episodes, and {model.task.name!r} has no rules to simulate them by; "
            "use coach.fit(teamenvs.Episodes.concatenate([old, new]))"
        )
    env = batch_for(model.task, count)
    return record(env, LearnedTeam(model, env), count, seed=0)
