"""The kitchen: two cooks make onion soup, by the rules of Overcooked as Carroll and others used it in 2019.

- Layouts: `cramped_room` (the default), `asymmetric_advantages`, `coordination_ring`, `forced_coordination`,
  `counter_circuit`, or a layout file.
- Actions: `north`, `south`, `east`, `west`, `stay` and `interact`, with the cell that the cook faces.
- Observation: the whole kitchen as `grid`, of shape `task.grid_shape`, which is (20, height, width), then `agent`,
  `time_left`, `advice` and `intent`.
- Reward: 20 for each soup served, shared. Advice costs 0.5.
- Ending: truncated after 400 steps.
- Intents: `onions`, `dishes`, `serving`, `counter`, then `pot_1`, `pot_2`, ... in reading order.
"""

from teamenvs.envs.constructors import constructors

__all__ = ["env", "parallel_env"]

parallel_env, env = constructors("kitchen")
