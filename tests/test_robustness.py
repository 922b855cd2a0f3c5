"""What training code relies on, for every registered environment under every wrapper, single and batched."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError
from teamenvs.catalog import ENVIRONMENTS
from tests.support import SHED, VILLAGE, fitted, grouped, quick_strategy

MAX_CYCLES = 12
WRAPPERS = {
    "bare": lambda env, task: env,
    "coached": lambda env, task: coach.CoachWrapper(env, fitted(task), quick_strategy(task), cost=0.25),
    "intents": lambda env, task: agents.IntentWrapper(env),
    "shaped": lambda env, task: teamenvs.ShapingWrapper(env, potential),
    "stacked": lambda env, task: agents.IntentWrapper(WRAPPERS["coached"](WRAPPERS["shaped"](env, task), task), 0.7),
}


def potential(states, *_):
    return states.sum(axis=1) / 8


def make(task, wrapper, size=None):
    env = teamenvs.make_vec(task, size, MAX_CYCLES) if size else teamenvs.TeamEnv(task, max_cycles=MAX_CYCLES)
    return WRAPPERS[wrapper](env, task)


def actions_for(env, step):
    task, size = env.unwrapped.task, env.unwrapped.world.size
    # Triage's other two actions close the case at once.
    choices = [0, 2, 0, 2, 0, 2, 1] if task.name == "triage" else len(task.actions)
    actions = np.random.default_rng(step).choice(choices, (size, task.num_agents))
    return actions if hasattr(env, "num_envs") else dict(zip(env.possible_agents, actions[0], strict=True))


def play(env, steps, handed_out=None):
    """Return a deep copy of all that the env hands out, taken at the time."""
    history = []
    for step in range(steps):
        is_live = hasattr(env, "num_envs") or env.agents
        result = env.step(actions_for(env, step)) if is_live else env.reset(), env.state()
        history.append(copy.deepcopy(result))
        if handed_out is not None:
            handed_out.append(result)
    return history


@pytest.fixture(params=grouped(ENVIRONMENTS))
def task(request):
    return request.param


@pytest.fixture(params=WRAPPERS)
def wrapper(request):
    return request.param


@pytest.fixture(params=[None, 3], ids=["single", "batch"])
def size(request):
    return request.param


def test_what_was_handed_out_does_not_change(task, wrapper, size):
    env, handed_out = make(task, wrapper, size), []
    first = env.reset(seed=0)
    first_copy = copy.deepcopy(first)
    np.testing.assert_equal(handed_out, play(env, 30, handed_out))
    np.testing.assert_equal(first, first_copy)


def test_a_used_env_reseeded_replays_three_episodes(task, wrapper, size):
    used, fresh = make(task, wrapper, size), make(task, wrapper, size)
    used.reset(seed=5)
    play(used, 17)
    np.testing.assert_equal(used.reset(seed=1), fresh.reset(seed=1))
    np.testing.assert_equal(play(used, 3 * MAX_CYCLES + 3), play(fresh, 3 * MAX_CYCLES + 3))


def test_unseeded_copies_diverge(task, size):
    env = make(task, "intents", size)
    env.reset()
    histories = [(clone.reset(), play(clone, 200)) for clone in (copy.deepcopy(env), copy.deepcopy(env))]
    with pytest.raises(AssertionError):
        np.testing.assert_equal(*histories)


def test_a_copy_continues_identically(task, wrapper, size):
    env = make(task, wrapper, size)
    env.reset(seed=2)
    play(env, 2)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = play(env, 20)
    for clone in copies:
        np.testing.assert_equal(play(clone, 20), expected)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_continue_identically_after_kernels_have_run(method):
    tasks = [SHED, VILLAGE, "triage", "legibility"]
    envs = [make(task, wrapper, size) for task in tasks for wrapper in WRAPPERS for size in (None, 3)]
    envs += [make(task, "bare", size) for task in ENVIRONMENTS for size in (None, 3)]
    for env in envs:
        env.reset(seed=2)
        play(env, 2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        results = pool.starmap_async(play, [(env, 20) for env in envs]).get(timeout=300)
    np.testing.assert_equal(results, [play(env, 20) for env in envs])


def test_batched_and_single_envs_agree(task, wrapper):
    single, batch = make(task, wrapper), make(task, wrapper, 1)
    (obs, infos), (batch_obs, batch_infos) = single.reset(seed=4), batch.reset(seed=4)
    for step in range(40):
        np.testing.assert_array_equal(list(obs.values()), batch_obs[0])
        np.testing.assert_array_equal(single.state(), batch.state()[0])
        assert single.state_space.contains(single.state())
        for index, agent in enumerate(single.agents):
            assert single.observation_space(agent).contains(obs[agent])
            for key in {"action_mask", "advice", "intent"} & set(batch_infos):
                np.testing.assert_array_equal(infos[agent][key], batch_infos[key][0, index])

        obs, *results, infos = single.step(actions_for(single, step))
        batch_obs, *batch_results, batch_infos = batch.step(actions_for(batch, step))
        assert [result["agent_0"] for result in results] == pytest.approx([result[0] for result in batch_results])
        assert batch_infos["first"][0] == (not single.agents)
        if not single.agents:
            np.testing.assert_array_equal(list(obs.values()), batch_infos["final_obs"][0])
            np.testing.assert_array_equal(single.state(), batch_infos["final_state"][0])
            obs, infos = single.reset()


def test_bad_actions_raise_and_change_nothing(task, wrapper, size):
    env, untouched = make(task, wrapper, size), make(task, wrapper, size)
    good = actions_for(env, 0)
    with pytest.raises(InputError, match=r"reset\(\) before step"):
        env.step(good)
    env.reset(seed=0), untouched.reset(seed=0)
    if size:
        bad = [good[:2], good + 0.5, good - 9, good + 9, good > 0, None]
    else:
        last = env.agents[-1]
        bad = [{}, {**good, "agent_9": 0}, None, *({**good, last: action} for action in (-1, 9, 1.0, "up", None, True))]
    for actions in bad:
        with pytest.raises(InputError, match=r"action|agent"):
            env.step(actions)
    np.testing.assert_equal(play(env, 5), play(untouched, 5))


def test_max_cycles_is_writable_and_the_end_is_final(task, wrapper):
    for env in make(task, wrapper), teamenvs.TeamAECEnv(make(task, wrapper)):
        env.max_cycles = 1
        assert env.unwrapped.max_cycles == 1
    env = env.env
    env.reset(seed=0, options={"unknown": 1})
    _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, np.int32(0)))
    assert {terminated["agent_0"], truncated["agent_0"]} == {True, False} and env.agents == []
    with pytest.raises(InputError, match="episode is over"):
        env.step(actions_for(env, 0))


def test_the_aec_form_refuses_a_bad_action_on_its_turn(task):
    env = teamenvs.TeamAECEnv(make(task, "bare"))
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(InputError, match="action of agent_0"):
        env.step(9)
    assert env.agent_selection == "agent_0"
