"""IPPO in one file, on any rung of the ladder. The members share one network, which gives both logits and a value."""

import argparse

import numpy as np
import torch
from torch import nn

import agents
import teamenvs

ENVS, ROLLOUT, EPOCHS, MINIBATCH = 256, 16, 3, 1024
RATE, GAMMA, LAMBDA, CLIP, ENTROPY = 3e-3, 0.95, 0.9, 0.2, 0.02


def forward(network, obs, masks, shown):
    """Return log-probabilities and values. `obs` has only the `shown` columns, since most are 0 throughout."""
    outputs = network[1:](nn.functional.linear(obs, network[0].weight[:, shown], network[0].bias))
    return outputs[..., :-1].masked_fill(masks == 0, -1e9).log_softmax(-1), outputs[..., -1]


@torch.no_grad()
def collect(env, network, obs, infos, unit):
    """Play ROLLOUT steps. Return the last obs and infos, and the experience with a row for each agent and step."""
    rows = []
    for _ in range(ROLLOUT):
        seen, masks = torch.from_numpy(obs), torch.from_numpy(infos["action_mask"])
        log_probs, values = forward(network, seen, masks, slice(None))
        actions = (log_probs - torch.empty_like(log_probs).exponential_().log()).argmax(-1, keepdim=True)
        obs, rewards, terminated, truncated, infos = env.step(actions[..., 0].numpy())
        # Agents see the time left, so the deadline ends a return too.
        outcome = map(torch.from_numpy, (teamenvs.agent_rewards(rewards, infos), ~(terminated | truncated)[:, None]))
        rows.append((seen, masks, actions, log_probs.gather(-1, actions)[..., 0], values * unit, *outcome))
    seen, masks, actions, log_probs, values, rewards, goes_on = map(torch.stack, zip(*rows, strict=True))

    last = network(torch.from_numpy(obs))[None, ..., -1] * unit
    advantages = rewards + GAMMA * goes_on * torch.cat([values[1:], last]) - values
    for step in reversed(range(ROLLOUT - 1)):
        advantages[step] += GAMMA * LAMBDA * goes_on[step] * advantages[step + 1]
    experience = seen, masks, actions, log_probs, advantages, advantages + values
    return obs, infos, [column.flatten(0, 2) for column in experience]


def loss(network, shown, seen, masks, actions, old_log_probs, advantages, returns):
    log_probs, values = forward(network, seen, masks, shown)
    ratios = (log_probs.gather(-1, actions)[:, 0] - old_log_probs).exp()
    gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(log_probs.exp() * log_probs).sum(-1)
    return (0.5 * (values - returns).square() - gain - ENTROPY * entropy).mean()


def train(name, seed, steps):
    """Yield the steps so far and the policy's parameters, after each tenth of the training."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    env = teamenvs.DenseWrapper(teamenvs.make_vec(name, ENVS))
    layers = nn.Linear(env.task.observation_size, 128), nn.Linear(128, 64), nn.Linear(64, len(env.task.actions) + 1)
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimizer = torch.optim.Adam(network.parameters(), RATE, eps=1e-5, fused=True)
    obs, infos = env.reset(seed=seed)
    unit, rounds = 1.0, max(steps // (ENVS * ROLLOUT), 1)
    for done in range(rounds):
        left = 1 - done / rounds
        optimizer.param_groups[0]["lr"], env.scale = RATE * left, min(2 * left, 1)
        obs, infos, (seen, masks, actions, log_probs, advantages, returns) = collect(env, network, obs, infos, unit)
        unit = 0.95 * unit + 0.05 * returns.square().mean().sqrt()  # Of values, so that no task needs its own scale.
        shown = seen.amax(0).nonzero()[:, 0]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        columns = seen.index_select(1, shown), masks, actions, log_probs, advantages, returns / unit
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(seen)).split(MINIBATCH):
                optimizer.zero_grad()
                loss(network, shown, *(column.index_select(0, rows) for column in columns)).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimizer.step()
        if 10 * (done + 1) // rounds > 10 * done // rounds:
            *hidden, weight, bias = (each.detach().numpy().astype(np.float16) for each in network.parameters())
            yield (done + 1) * ENVS * ROLLOUT, [*hidden, weight[:-1], bias[:-1]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", default=teamenvs.ladder()[0], choices=teamenvs.ladder())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="of the env; by default the rung's budget")
    parser.add_argument("--save", help="an .npz for the parameters, which agents.mlp_team takes")
    options = parser.parse_args()
    rung = teamenvs.rung(options.task)
    for steps, parameters in train(rung.name, options.seed, options.steps or rung.budget):
        found = rung.score(agents.mlp_team(rung.name, parameters))
        print(f"{steps:,} steps: score {found['score']:.2f} ± {found['score_ci95']:.2f}, reward {found['reward']:.2f}")
        if options.save:
            np.savez_compressed(options.save, *parameters)
