"""Choosing a participant's group in a trial study."""

from collections.abc import Callable
from datetime import timedelta

from coach.web.records import now
from coach.web.stages import TEST
from coach.web.store import Store
from coach.web.study_file import Study


def assign_to_coach(study: Study, store: Store, draw: Callable[[int], int]) -> bool:
    """Join the smaller group, or toss a coin, which `draw` does given how many were assigned before.

    With `dropout_minutes`, a group's size leaves out those who have been away that long with test trials unplayed.
    """
    cutoff = "" if study.dropout_minutes is None else now(ago=timedelta(minutes=study.dropout_minutes))
    size, coached = store.run(
        "SELECT count(is_coached), total(is_coached) FROM participants WHERE last_active > ? "
        "OR (SELECT count(*) FROM trials WHERE participant = participants.id AND role = ? AND is_over) = ?",
        *(cutoff, TEST, sum(block.trials for block in study.blocks)),
    )[0]
    if 2 * coached != size:
        return 2 * coached < size
    return bool(draw(store.value("SELECT count(is_coached) FROM participants")) % 2)
