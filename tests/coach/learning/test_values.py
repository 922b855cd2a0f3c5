import numpy as np
import pytest

import coach
import teamenvs
from tests.support import HAMLET, SHED, VILLAGE, fitted


@pytest.mark.parametrize("learner", ["btil", "pooled"])
@pytest.mark.parametrize("task", [SHED, VILLAGE, HAMLET, "flood"], ids=["shed", "village", "hamlet", "flood"])
def test_values_match_simulation_of_the_learned_team(task, learner):
    model, env = fitted(task, learner), teamenvs.make_vec(task, 4096)
    played = teamenvs.record(env, coach.LearnedTeam(model, env), 8192)
    first_rows = played.offsets[:-1]
    predicted = model.values(played.states[:1])[0][tuple(played.intents[first_rows].T)]
    errors = played.returns - predicted
    for group in predicted > np.median(predicted), predicted <= np.median(predicted):
        assert abs(errors[group].mean()) < 4 * errors[group].std() / np.sqrt(group.sum()) < 0.3 * predicted.std()


def test_an_impossible_state_has_no_value():
    with pytest.raises(teamenvs.InputError, match="cannot occur"):
        fitted(SHED).values([[0, 1, 2, 2]])
