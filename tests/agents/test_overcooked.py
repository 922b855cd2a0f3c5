"""The published agents' network and files, on random weights; and the real agents, where they are to be had."""

import copy
import json
import pickle
import shutil

import numpy as np
import pytest

import agents
import teamenvs
from teamenvs import InputError
from tests.support import reference

LAYOUT = "counter_circuit"  # It is not square, so axes cannot be mixed up unseen.
TASK = teamenvs.load_task(LAYOUT)


@pytest.fixture(scope="module")
def tensors():
    kernels = {"conv_initial": (5, 5, 20, 25), "conv_0": (3, 3, 25, 25), "conv_1": (3, 3, 25, 25)}
    kernels |= {"dense": (6 * 3 * 25, 64), "dense_1": (64, 64), "dense_2": (64, 64)}
    shapes = {"w": (64, 6), "b": (6,), "flatten/Reshape/shape": (2,)}
    for layer, shape in kernels.items():
        shapes |= {f"{layer}/bias": shape[-1:], f"{layer}/kernel": shape}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.08, shape).astype("<f4") for name, shape in shapes.items()}


@pytest.fixture
def folder(tensors, tmp_path):
    listed = [{"name": f"any/pi/{name}", "shape": tensor.shape} for name, tensor in tensors.items()]
    manifest = {"weightsManifest": [{"paths": ["group1-shard1of1"], "weights": listed}]}
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    (tmp_path / "group1-shard1of1").write_bytes(b"".join(tensor.tobytes() for tensor in tensors.values()))
    return tmp_path


def plain_policy(tensors, seen):
    values = seen[TASK.blocks["grid"]].reshape(TASK.grid_shape).T.astype(float)
    values[..., 15:17] *= 3, 20
    for layer, padding in ("conv_initial", 2), ("conv_0", 1), ("conv_1", 0):
        kernel, padded = tensors[f"{layer}/kernel"], np.pad(values, [(padding, padding)] * 2 + [(0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[:2], axis=(0, 1))
        values = np.einsum("xycij,ijcd->xyd", windows, kernel) + tensors[f"{layer}/bias"]
        values = np.maximum(values, 0.2 * values)
    for layer in "dense", "dense_1", "dense_2":
        values = values.ravel() @ tensors[f"{layer}/kernel"] + tensors[f"{layer}/bias"]
        values = np.maximum(values, 0.2 * values)
    weights = np.exp(values @ tensors["w"] + tensors["b"])
    return weights / weights.sum()


def test_the_network_is_the_plain_one_whether_or_not_it_remembers(tensors, folder):
    obs = TASK.observations(np.random.default_rng(1).integers(TASK.field_sizes, size=(10, len(TASK.fields))))[0]
    obs[0] += np.random.default_rng(2).normal(0, 0.1, obs[0].shape)
    team = agents.overcooked_team(folder, LAYOUT)
    fresh = team.policy(obs)
    np.testing.assert_allclose(fresh, [[plain_policy(tensors, seen) for seen in pair] for pair in obs], atol=2e-5)
    assert fresh.std(axis=0).min() > 0.002
    assert np.array_equal(team.policy(obs[::-1]), fresh[::-1])


def test_seats_and_copies_play_alike(folder):
    def play(team):
        return teamenvs.record(teamenvs.make_vec(LAYOUT, 3, max_cycles=30), team, 3, seed=0).actions

    team = agents.overcooked_team(folder, LAYOUT)
    apart = teamenvs.mixed_team([team.in_seats([0]), agents.overcooked_team(folder, LAYOUT)])
    assert len(pickle.dumps(team)) < 1_000_000
    for other in apart, copy.deepcopy(team), pickle.loads(pickle.dumps(team)):
        assert np.array_equal(play(team), play(other))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model.json", None, "has no model.json"),
        ("group1-shard1of1", None, "has no group1-shard1of1"),
        ("model.json", lambda data: data[:100], "model.json is damaged"),
        ("model.json", lambda data: b"[]", "model.json is damaged"),
        ("model.json", lambda data: data.replace(b"conv_0", b"conv_9"), "no tensor pi/conv_0"),
        ("model.json", lambda data: data.replace(b"[64, 6]", b"[6, 64]"), r"damaged: pi/w has shape \(6, 64\)"),
        ("group1-shard1of1", lambda data: data[:-4], "damaged: model.json lists"),
        ("group1-shard1of1", lambda data: b"\xff" * 4 + data[4:], "pi/w holds NaN"),
    ],
)
def test_a_damaged_folder_is_refused(folder, file, damage, message):
    path = folder / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match=message):
        agents.overcooked_team(folder, LAYOUT)


def test_another_task_is_refused(folder, tmp_path_factory):
    with pytest.raises(InputError, match="another size than cramped_room"):
        agents.overcooked_team(folder, "cramped_room")
    with pytest.raises(InputError, match="plays in a kitchen"):
        agents.overcooked_team(folder, "flood")
    named = shutil.copytree(folder, tmp_path_factory.mktemp("agents") / "pbt_asymmetric_advantages_agent")
    with pytest.raises(InputError, match="for the layout asymmetric_advantages"):
        agents.overcooked_team(named, LAYOUT)


def test_a_renamed_agent_for_a_map_of_the_same_size_is_refused(tmp_path):
    renamed = shutil.copytree(reference("kitchen/pbt_coordination_ring_agent"), tmp_path / "mine")
    with pytest.raises(InputError, match="for the layout coordination_ring"):
        agents.overcooked_team(renamed, "forced_coordination")


def test_the_published_agents_earn_what_they_should():
    """The expected means are good to 8, and ours to 6."""
    layout = "forced_coordination"
    sp, pbt = (
        agents.overcooked_team(reference(f"kitchen/{kind}_{layout}_agent"), layout) for kind in ("ppo_sp", "pbt")
    )
    for pair, expected in ([sp, sp], 164), ([sp, pbt], 17), ([pbt, sp], 105):
        assert abs(teamenvs.record(layout, teamenvs.mixed_team(pair), 250, seed=0).returns.mean() - expected) < 14
