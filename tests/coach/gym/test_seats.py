"""What holds for both kinds of seat, on every task, single and vector."""

import copy
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import coach.gym  # noqa: F401
from teamenvs import InputError
from teamenvs.catalog import ENVIRONMENTS
from tests.support import fitted

STEPS = 8  # Short episodes, so that every test passes several endings.
SEATS = [(name, kind) for name in ENVIRONMENTS for kind in ("Seat", "Coach")]
SEATS += [("flood", "coached Seat"), ("triage", "coached Seat")]

every_seat = pytest.mark.parametrize(("name", "kind"), SEATS)
both_forms = pytest.mark.parametrize("num_envs", [None, 5], ids=["single", "vector"])


def make(name, kind, num_envs=None, **settings):
    env_id = f"coach/{name.capitalize()}{kind.split()[-1]}-v0"
    settings = {"max_cycles": STEPS, **({} if kind == "Seat" else {"model": fitted(name)}), **settings}
    if num_envs is None:
        return gymnasium.make(env_id, **settings).unwrapped
    return gymnasium.make_vec(env_id, num_envs, **settings)


def is_vector(env):
    return isinstance(env, gymnasium.vector.VectorEnv)


def sizes_of(space):
    """How many values an action has, or each part of a factored one."""
    return space.nvec if space.shape else int(space.n)


def play(env, steps, keep=lambda result: result):
    """Take the same random actions whatever the env, and return every result."""
    space, results = copy.deepcopy(env.action_space), []
    space.seed(0)
    for _ in range(steps):
        result = env.step(space.sample())
        results.append(keep(result))
        if not is_vector(env) and (result[2] or result[3]):
            results.append(keep(env.reset()))
    return results


def same(left, right):
    return data_equivalence(tuple(left), tuple(right), exact=True)


@every_seat
def test_the_checkers_of_gymnasium_and_sb3_pass(name, kind):
    check_env(make(name, kind, max_cycles=None))
    check_sb3_env(make(name, kind, max_cycles=None))


@every_seat
@both_forms
def test_what_was_handed_out_never_changes_and_is_in_its_space(name, kind, num_envs):
    env = make(name, kind, num_envs)
    start = env.reset(seed=0)
    pairs = [(start, copy.deepcopy(start)), *play(env, 3 * STEPS, lambda result: (result, copy.deepcopy(result)))]
    assert same(*zip(*pairs, strict=True))
    assert all(result[0] in env.observation_space for result, _ in pairs)


@every_seat
@both_forms
def test_scribbling_on_results_does_not_reach_the_env(name, kind, num_envs):
    def scribble(result):
        kept = copy.deepcopy(result)
        for value in (*result, *result[-1].values()):
            if isinstance(value, np.ndarray):
                value[...] = 1
        return kept

    env, clean = make(name, kind, num_envs), make(name, kind, num_envs)
    scribble(env.reset(seed=0))
    clean.reset(seed=0)
    assert same(play(env, 2 * STEPS, scribble), play(clean, 2 * STEPS))


@every_seat
@both_forms
def test_a_used_env_reseeded_equals_a_fresh_one(name, kind, num_envs):
    used, fresh = make(name, kind, num_envs), make(name, kind, num_envs)
    used.reset(seed=1)
    play(used, STEPS)
    assert same(used.reset(seed=2), fresh.reset(seed=2))
    assert same(play(used, 4 * STEPS), play(fresh, 4 * STEPS))


@every_seat
@both_forms
def test_unseeded_copies_diverge(name, kind, num_envs):
    def states(env):
        env.reset()
        world = (env.batch if is_vector(env) else env.team_env).world
        return play(env, 20 * STEPS, lambda _: world.states.copy())

    env = make(name, kind, num_envs)
    first = states(copy.deepcopy(env))
    # A coach steers its team the same way, so one pair of copies in 150 agrees by chance.
    assert not all(same(first, states(copy.deepcopy(env))) for _ in range(5))


@every_seat
@both_forms
def test_a_copy_continues_identically(name, kind, num_envs):
    env = make(name, kind, num_envs)
    env.reset(seed=0)
    play(env, 3)
    copies = [copy.deepcopy(env)]
    if name not in ("cleanup", "blackout") or kind == "Seat":  # Their unpickled models take seconds to tabulate.
        copies.append(pickle.loads(pickle.dumps(env)))
    expected = play(env, 2 * STEPS)
    assert all(same(play(each, 2 * STEPS), expected) for each in copies)


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_worker_continues_identically(method):
    envs = [make("flood", kind, size) for kind in ("Seat", "coached Seat", "Coach") for size in (None, 3)]
    for env in envs:
        env.reset(seed=0)
        play(env, 3)
    with multiprocessing.get_context(method).Pool(1) as pool:
        for env in envs:
            action = env.action_space.sample()
            assert same(pool.apply(type(env).step, (env, action)), env.step(action))


@every_seat
def test_vector_and_single_envs_play_the_same_episodes(name, kind):
    size, rounds = 3, 3
    single, vector = make(name, kind), make(name, kind, size)
    shape = size * (STEPS + 1) * rounds, STEPS + 1, *single.action_space.shape
    choices = np.random.default_rng(0).integers(sizes_of(single.action_space), size=shape)

    expected = []
    for episode in range(size * rounds):
        rows = [(single.reset(seed=None if episode else 7)[0], 0.0, False, False)]
        while not any(rows[-1][2:]):
            rows.append(single.step(choices[episode, len(rows) - 1])[:4])
        expected.append(rows)

    playing = np.arange(size)
    found = {slot: [(obs, 0.0, False, False)] for slot, obs in enumerate(vector.reset(seed=7)[0])}
    while playing.min() < size * rounds:
        is_over = np.array([any(found[episode][-1][2:]) for episode in playing])
        obs, *rest, _ = vector.step([choices[episode, len(found[episode]) - 1] for episode in playing])
        playing += size * is_over
        for slot, episode in enumerate(playing):
            found.setdefault(episode, []).append((obs[slot], *(each[slot].item() for each in rest)))
    assert all(same(found[episode], rows) for episode, rows in enumerate(expected))


@every_seat
@both_forms
def test_a_bad_action_is_refused_and_changes_nothing(name, kind, num_envs):
    env, clean = make(name, kind, num_envs), make(name, kind, num_envs)
    with pytest.raises(InputError, match="call reset"):
        env.step(env.action_space.sample())
    sizes = sizes_of(env.single_action_space if num_envs else env.action_space)
    for each in (env, clean):
        each.reset(seed=0)
    is_waiting = False
    for _ in range(STEPS + 2):
        # A vector env ignores the actions of envs that are about to restart, but not their type.
        for bad in (0.5, 1.0, True, None, "up", [0, 0], *(() if is_waiting else (0 * sizes - 1, sizes))):
            with pytest.raises(InputError, match="action"):
                env.step([bad] * num_envs if num_envs else bad)
        results = play(env, 1)
        assert same(results, play(clean, 1))
        is_waiting = num_envs and (results[0][2] | results[0][3]).all()


@every_seat
def test_a_step_after_the_end_is_refused(name, kind):
    env = make(name, kind, max_cycles=1)
    env.reset(seed=0)
    assert any(env.step(env.action_space.sample())[2:4])
    with pytest.raises(InputError, match="episode is over"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("kind", ["Seat", "Coach"])
def test_gymnasiums_vector_wrappers_count_the_episodes(kind):
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(make("movers", kind, 4))
    env = gymnasium.wrappers.vector.NormalizeObservation(env)
    env.reset(seed=0)
    for _ in range(3 * STEPS + 2):
        env.step(np.zeros(4, int))
    assert list(env.env.length_queue) == [STEPS] * 12
    assert list(env.env.return_queue) == [-STEPS] * 12


@pytest.mark.parametrize("kind", ["Seat", "Coach"])
def test_a_vector_env_renders_each_of_its_envs(kind):
    env = make("flood", kind, 2, render_mode="ansi")
    env.reset(seed=0)
    assert ["police" in frame.lower() for frame in env.render()] == [True, True]
