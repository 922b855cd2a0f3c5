"""Gymnasium envs with one learner. Importing this registers `coach/MoversSeat-v0`, `coach/MoversCoach-v0` and so on."""

import gymnasium

from coach.gym.coach_seat import CoachEnv, CoachVectorEnv, LearnedStrategy
from coach.gym.member_seat import SeatEnv, SeatVectorEnv
from teamenvs.catalog import ENVIRONMENTS

__all__ = ["CoachEnv", "CoachVectorEnv", "LearnedStrategy", "SeatEnv", "SeatVectorEnv"]

for _name in (*ENVIRONMENTS, "village", "city", "county"):
    for _kind in ("Seat", "Coach"):
        gymnasium.register(
            f"coach/{_name.capitalize()}{_kind}-v0",
            entry_point=f"coach.gym:{_kind}Env",
            vector_entry_point=f"coach.gym:{_kind}VectorEnv",
            kwargs={"layout": _name},
        )
