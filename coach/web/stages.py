"""The order of a study's screens."""

from typing import NamedTuple

from coach.web.study_file import Study

TUTORIAL, PRACTICE, TEST = "tutorial", "practice", "test"  # The roles of games.


class Stage(NamedTuple):
    kind: str  # consent, demographics, game, review, replay, survey or done
    block: int = 0
    role: str = ""
    number: int = 0  # Among the block's games of this role, from 1.


def study_stages(study: Study) -> list[Stage]:
    """A participant's place is stored as an index into this list, so its order is part of the database's format."""
    stages = [Stage("consent"), *[Stage("demographics")] * bool(study.demographics)]
    for index, block in enumerate(study.blocks):
        for role, count in ((TUTORIAL, block.tutorial), (PRACTICE, block.practice), (TEST, block.trials)):
            for number in range(1, count + 1):
                stages.append(Stage("game", index, role, number))
                if study.kind == "collection" and role != TUTORIAL:
                    stages.append(Stage("review", index, role, number))
    return [*stages, *[Stage("survey")] * bool(study.survey), Stage("done")]


def play_stage(index: int) -> Stage:
    """Free play is games and their replays, without end."""
    games, is_replay = divmod(index, 2)
    return Stage("replay" if is_replay else "game", 0, TEST, games + 1)
