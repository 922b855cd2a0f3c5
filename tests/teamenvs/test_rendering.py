import numpy as np
import pytest

from teamenvs import InputError, TeamEnv, movers_v0
from teamenvs.catalog import ENVIRONMENTS


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_pictures_follow_the_state(name):
    env = TeamEnv(name, "rgb_array")
    env.reset(seed=0)
    first = env.render()
    assert first.dtype == np.uint8 and first.shape[2] == 3 and len(np.unique(first)) > 20
    env.step(dict.fromkeys(env.agents, 0))
    assert not np.array_equal(first, env.render())


def test_text_shows_one_agents_field_of_view():
    env = movers_v0.parallel_env("ansi", viewer="agent_0")
    env.reset()
    assert env.render().splitlines() == [
        "????###", "?????##", "?.#.?##", "?.0T???", "?...#??", "??#????", "?????#?", "0 Alice: c4",
    ]  # fmt: skip


def test_the_window_shows_the_picture():
    pygame = pytest.importorskip("pygame")
    envs = [movers_v0.parallel_env(mode) for mode in ("human", "rgb_array")]
    for env in envs:
        env.reset()
    np.testing.assert_array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), envs[1].render()
    )
    envs[0].close()
    assert not pygame.display.get_init()


def test_a_wrong_mode_is_named():
    with pytest.raises(InputError, match="did you mean 'rgb_array'"):
        movers_v0.parallel_env("rgb")
