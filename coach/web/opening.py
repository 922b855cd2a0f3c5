"""Getting free play or a study ready to serve."""

import json
import secrets
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import coach
from coach.web.arena import Arena, Coaching
from coach.web.design import Design, changes, file_design, of_task, typed_design
from coach.web.records import now
from coach.web.results import pinned_arenas
from coach.web.site import Site
from coach.web.store import Store, readable
from coach.web.study_file import CONSENT_PLACEHOLDER, DATABASE_SUFFIX, Study, file_stem, parse_study, stored_study
from teamenvs import InputError, load_task, task_names
from teamenvs.catalog import TaskLike
from teamenvs.common.files import read_text


def open_play(task: TaskLike, seat: int, model: Path | None, coaching: Coaching, seed: int | None) -> Site:
    """Free play writes no file."""
    arena = Arena(load_task(task), seat, coaching)
    arena.model = arena.scripted_model() if model is None else coach.load(model, arena.task)
    arena.warm_up(is_coached=True)
    seed = secrets.randbits(128) if seed is None else seed
    return Site(Study("play", "Socratic"), [arena], Store(), secrets.token_hex(32), seed)


def open_study(path: Path, say: Callable[[str], None] = lambda note: None, is_public: bool = False) -> Site:
    """Open a study file's database, or make it. Given a database, take the study file that it last served.

    The database pins the layouts and the coach. Once somebody has consented, only the study's wording may change.
    """
    database = path.with_suffix(DATABASE_SUFFIX)
    if is_file := path != database:
        study = parse_study(text := read_text(path), str(path))
        arenas = _load_arenas(study, path)
    with ExitStack() as on_failure, readable(database):
        store = Store(database if is_file else stored_study(database))
        on_failure.callback(store.close)
        with store.transaction():
            if not is_file:
                if not (text := store.value("SELECT text FROM study")):
                    raise InputError(f"{path} holds no study yet; serve its study file")
                study = parse_study(text, str(path))
                say(f"{path} is served with the study file that it last had. For any edits, serve that file.")
            elif store.value("SELECT count(*) FROM participants"):
                _check_design(store, typed_design(study) | file_design(study, arenas, path.parent), path)
            else:
                _pin(store, study, arenas, file_design(study, arenas, path.parent), say)
            _check_consent(study, path, say, is_public)
            version, id_parameters = _keep_version(store, text)
            secret, seed = store.run("SELECT secret, seed FROM study")[0]
            arenas, models = pinned_arenas(store, study), store.run("SELECT model FROM tasks ORDER BY block")
        for arena, (content,) in zip(arenas, models, strict=True):
            if content:
                with tempfile.TemporaryDirectory() as folder:
                    (file := Path(folder) / "model.npz").write_bytes(content)
                    arena.model = coach.load(file, arena.task)
                settings = ", ".join(f"{key} {value}" for key, value in arena.coaching._asdict().items())
                say(f"The coach of {arena.task.name} has {settings}.")
            arena.warm_up(is_coached=bool(content))
        on_failure.pop_all()
    site = Site(study, arenas, store, secret, int(seed))
    site.version, site.id_parameters = version, id_parameters
    return site


def _check_consent(study: Study, path: Path, say: Callable[[str], None], is_public: bool) -> None:
    if CONSENT_PLACEHOLDER in study.consent:
        problem = f"the consent text in {path} still has the template's placeholder, {CONSENT_PLACEHOLDER}"
        if is_public and not study.simulated:
            raise InputError(f"{problem}. Replace it, or try the study without --url")
        say(f"warning: {problem}")


def _check_design(store: Store, design: Design, path: Path) -> None:
    text, files = store.run("SELECT text, design FROM study")[0]
    before = json.loads(files) | typed_design(parse_study(text, "a stored study file"))
    for block, *coaching in store.run("SELECT block, strategy, accept, cost, delta FROM tasks"):
        # To write out a default that the study began with changes nothing.
        pinned = of_task(block, Coaching(*coaching)._asdict())
        before |= {key: value for key, value in pinned.items() if design.get(key) is not None}
    if changed := changes(before, design):
        raise InputError(
            f"{path}: {store.value('SELECT count(*) FROM participants')} participant(s) have begun, so only the "
            f"study's wording may change, but {'; '.join(changed[:8])}. Undo that, or move "
            f"{path.with_suffix(DATABASE_SUFFIX)} away to start afresh"
        )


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


def _keep_version(store: Store, text: str) -> tuple[int, list[str]]:
    store.run("UPDATE study SET text = ?", text)
    store.run("INSERT OR IGNORE INTO versions (text, served) VALUES (?, ?)", text, now())
    texts = [text, *(row["text"] for row in store.run("SELECT text FROM versions ORDER BY id DESC"))]
    parameters = dict.fromkeys(parse_study(each, "a stored study file").id_parameter for each in texts)
    return store.value("SELECT id FROM versions WHERE text = ?", text), [*filter(None, parameters)]


def _pin(store: Store, study: Study, arenas: list[Arena], design: Design, say: Callable[[str], None]) -> None:
    """The secret stays, so that pages which are open keep working."""
    seed = secrets.randbits(128) if study.seed is None else study.seed
    secret = store.value("SELECT secret FROM study") or secrets.token_hex(32)
    store.run("DELETE FROM study")
    store.run("DELETE FROM tasks")
    store.run("INSERT INTO study VALUES ('', ?, ?, ?)", json.dumps(design), secret, str(seed))
    for index, (block, arena) in enumerate(zip(study.blocks, arenas, strict=True)):
        content, coaching = None, Coaching(cost=arena.cost)
        if study.kind == "trial":
            if not block.model:
                say(f"{arena.task.name} names no model, so its coach learns from scripted episodes.")
                arena.model = arena.scripted_model()
            with tempfile.TemporaryDirectory() as folder:
                arena.model.save(file := Path(folder) / "model.npz")
                content, coaching = file.read_bytes(), arena.coaching
        columns = "block, layout, model, strategy, accept, cost, delta"
        store.run(
            f"INSERT INTO tasks ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", index, arena.task.layout, content, *coaching
        )
