"""Getting free play or a study ready to serve."""

import json
import secrets
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import coach
from coach.web.arena import Arena, Coaching
from coach.web.design import Design, changes, study_design
from coach.web.records import now
from coach.web.site import Site, Version
from coach.web.store import Store, readable
from coach.web.study_file import CONSENT_PLACEHOLDER, DATABASE_SUFFIX, Block, Study, file_stem, parse_study
from teamenvs import InputError, load_task, task_names
from teamenvs.catalog import TaskLike, parse_layout
from teamenvs.common.files import read_text


def open_play(task: TaskLike, seat: int, model: Path | None, coaching: Coaching, seed: int | None) -> Site:
    """Free play writes no file."""
    arena = Arena(load_task(task), seat, coaching)
    arena.model = arena.scripted_model() if model is None else coach.load(model, arena.task)
    arena.warm_up(is_coached=True)
    seed = secrets.randbits(128) if seed is None else seed
    return Site(Study("play", "Socratic"), [arena], Store(), secrets.token_hex(32), seed)


def open_study(path: Path, say: Callable[[str], None] = lambda note: None) -> Site:
    """Open a study's database, or make it.

    The database pins the layouts and models. Once somebody has consented, only the study's wording may change.
    """
    text = read_text(path)
    study, database = parse_study(text, str(path)), path.with_suffix(DATABASE_SUFFIX)
    arenas = _load_arenas(study, path)
    design = study_design(study, arenas, path.parent)
    with ExitStack() as on_failure, readable(database):
        store = Store(database)
        on_failure.callback(store.close)
        with store.transaction():
            changed = changes(json.loads(store.value("SELECT design FROM study") or "{}"), design)
            if changed and (count := store.value("SELECT count(*) FROM participants")):
                raise InputError(
                    f"{path}: {count} participant(s) have begun, so only the study's wording may change, but "
                    f"{'; '.join(changed[:8])}. Undo that, or move {database} away to start afresh"
                )
            if changed:
                _pin(store, study, arenas, design, say)
            version = _keep_version(store, text)
            secret, seed = store.run("SELECT secret, seed FROM study")[0]
            pinned = store.run("SELECT layout, cost, model FROM tasks ORDER BY block")
        site = Site(study, list(map(_pinned_arena, study.blocks, pinned)), store, secret, int(seed), version)
        on_failure.pop_all()
    if CONSENT_PLACEHOLDER in study.consent:
        say(f"warning: the consent text in {path} still has the template's placeholder, {CONSENT_PLACEHOLDER}")
    return site


def _load_arenas(study: Study, path: Path) -> list[Arena]:
    arenas: list[Arena] = []
    for number, block in enumerate(study.blocks, 1):
        try:
            is_file = block.task not in task_names() and Path(block.task).suffix
            arena = Arena(load_task(path.parent / block.task if is_file else block.task), block.seat, block.coaching)
            if file_stem(arena.task.name) in (file_stem(other.task.name) for other in arenas):
                raise InputError(f"an earlier task is also named {arena.task.name!r}")
            if block.model:
                if not (path.parent / block.model).is_file():
                    raise InputError(f"there is no model file {path.parent / block.model}")
                arena.model = coach.load(path.parent / block.model, arena.task)
        except InputError as error:
            raise InputError(f"{path}, tasks entry {number}: {error}") from error
        arenas.append(arena)
    return arenas


def _keep_version(store: Store, text: str) -> Version:
    store.run("UPDATE study SET text = ?", text)
    store.run("INSERT OR IGNORE INTO versions (text, served) VALUES (?, ?)", text, now())
    texts = [text, *(row["text"] for row in store.run("SELECT text FROM versions ORDER BY id DESC"))]
    parameters = dict.fromkeys(parse_study(each, "a stored study file").id_parameter for each in texts)
    return Version(store.value("SELECT id FROM versions WHERE text = ?", text), tuple(parameters))


def _pin(store: Store, study: Study, arenas: list[Arena], design: Design, say: Callable[[str], None]) -> None:
    seed = secrets.randbits(128) if study.seed is None else study.seed
    store.run("DELETE FROM study")
    store.run("DELETE FROM tasks")
    store.run("INSERT INTO study VALUES ('', ?, ?, ?)", json.dumps(design), secrets.token_hex(32), str(seed))
    for index, (block, arena) in enumerate(zip(study.blocks, arenas, strict=True)):
        content = None
        if study.kind == "trial":
            if not block.model:
                say(f"{arena.task.name} names no model, so its coach learns from scripted episodes.")
            with tempfile.TemporaryDirectory() as folder:
                (arena.model if block.model else arena.scripted_model()).save(file := Path(folder) / "model.npz")
                content = file.read_bytes()
        store.run("INSERT INTO tasks VALUES (?, ?, ?, ?)", index, arena.task.layout, arena.cost, content)


def _pinned_arena(block: Block, pinned: Any) -> Arena:
    layout, cost, content = pinned
    arena = Arena(parse_layout(layout), block.seat, block.coaching._replace(cost=cost))
    if content:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder) / "model.npz").write_bytes(content)
            arena.model = coach.load(file, arena.task)
    arena.warm_up(is_coached=bool(content))
    return arena
