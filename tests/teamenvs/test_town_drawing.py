"""Towns of any size and shape can be read."""

from itertools import combinations

import numpy as np
import pytest

from teamenvs import load_task
from teamenvs.catalog import parse_layout
from teamenvs.drawing.raster import paint
from teamenvs.drawing.scene import initials, text_width
from teamenvs.families.rescue.geometry import PLOT_RADIUS, geometry
from tests.support import reference, rescue_layout

CORNERS = """
family = "rescue"
agents = [{ start = "north_western_ambulance_depot" }, { start = "quay" }]
places = [
    { name = "north_western_ambulance_depot", exits = ["quay", "cellar", "loft"], at = [0, 0] },
    { name = "quay", exits = ["north_western_ambulance_depot"], at = [1, 1] },
    { name = "cellar", exits = ["north_western_ambulance_depot"], at = [1, 0], landmark = false },
    { name = "loft", exits = ["north_western_ambulance_depot"], at = [1, 0] },
]
sites = [{ place = "cellar", people = 250 }, { place = "loft", needs = 2, people = 4 }]
"""
TOWNS = {
    "flood": lambda: load_task("flood"),
    "blackout": lambda: load_task("blackout"),
    "corners": lambda: parse_layout(CORNERS),
    "ring": lambda: parse_layout(rescue_layout(40, {1: 2}, range(20), road_cells=2)),
    "city": lambda: load_task(reference("towns/city_1.toml")),
    "county": lambda: load_task(reference("towns/county_1.toml")),
}


def bounds(shape):
    points = np.array(shape.points)
    room = np.array([text_width(shape.text, shape.size), shape.size]) / 2 * (shape.kind == "text")
    return points.min(axis=0) - room, points.max(axis=0) + room


@pytest.mark.parametrize("name", TOWNS)
def test_nothing_overlaps_or_is_cut_off(name):
    task = TOWNS[name]()
    scene, drawn = task.scene(task.starts()[0][0]), geometry(task.town)
    for low, high in map(bounds, scene.figures):
        assert (low >= 0).all() and (high <= scene.width).all()

    plots = np.array([drawn.places[place] for place in drawn.names])
    assert all(np.linalg.norm(one - other) > 2 * PLOT_RADIUS for one, other in combinations(plots, 2))
    lines = {line for lines in drawn.names.values() for line in lines}
    labels = [bounds(shape) for shape in scene.figures if shape.text in lines]
    assert len(labels) == sum(map(len, drawn.names.values()))
    assert not any((a[0] < b[1]).all() and (b[0] < a[1]).all() for a, b in combinations(labels, 2))
    on_roads = [drawn.cells[cell] for road in task.town.roads for cell in road.cells[1:-1]]
    assert all(np.linalg.norm(plots - spot, axis=1).min() > PLOT_RADIUS for spot in on_roads)


def test_a_large_town_gets_more_pixels_and_numbered_vehicles():
    flood, ring = (task.scene(task.starts()[0][0]) for task in (TOWNS["flood"](), TOWNS["ring"]()))
    assert paint(flood).size == (448, 448)
    assert paint(ring).width >= 35 * ring.width > 448
    assert {str(agent) for agent in range(20)} <= {shape.text for shape in ring.figures}


def test_an_unlit_site_is_darker_than_the_land():
    task = TOWNS["corners"]()
    scene = task.scene(task.starts()[0][0], viewer=0)
    image = paint(scene).convert("L")
    scale = image.width / scene.width
    cellar, loft = (image.getpixel(((x + 0.52) * scale, y * scale)) for x, y in map(task.target, range(2)))
    assert cellar < image.getpixel((1, image.height - 1)) < loft


@pytest.mark.parametrize(
    ("names", "marks"),
    [
        (["Police", "firefighter"], ["P", "F"]),
        (["Maria", "Marco"], ["0", "1"]),
        (["Van 9", "Van 10"], ["9", "10"]),
        (["", "Rob"], ["0", "1"]),
    ],
)
def test_agents_are_marked_differently(names, marks):
    assert initials(names) == marks
