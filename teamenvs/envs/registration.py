"""Making the environments known to PettingZoo's and Gymnasium's registries."""

import gymnasium
import pettingzoo

from teamenvs.catalog import ENVIRONMENTS


def register_environments() -> None:
    gymnasium.register(
        "teamenvs/Legibility-v0",
        "teamenvs.legibility_v0:gym_env",
        vector_entry_point="teamenvs.legibility_v0:gym_vector_env",
    )
    if hasattr(pettingzoo, "register"):  # From PettingZoo 1.27.
        for name in ENVIRONMENTS:
            pettingzoo.register("parallel", f"teamenvs/{name}-v0", f"teamenvs.{name}_v0:parallel_env")
            pettingzoo.register("aec", f"teamenvs/{name}-v0", f"teamenvs.{name}_v0:env")
