"""Sprites, each about one unit across and centred on the origin."""

from teamenvs.drawing import Shape, circle, label, line, polygon, rect
from teamenvs.drawing.scene import GREEN, GREY, INK, ORANGE, SKY, WHITE, YELLOW

_SKIN, _WOOD, _DARK_WOOD, _GLASS = "#f0c9a0", "#d9a55b", "#8a5a1e", "#d6ecf8"


def person(colour: str, initial: str = "") -> list[Shape]:
    return [
        rect(-0.15, 0.18, -0.02, 0.42, INK, 0.04),
        rect(0.02, 0.18, 0.15, 0.42, INK, 0.04),
        rect(-0.22, -0.13, 0.22, 0.25, colour, 0.11, WHITE),
        circle(0, -0.27, 0.15, _SKIN, INK, 0.02),
        *([label(0, 0.07, initial, 0.27, WHITE)] if initial else []),
    ]


def box(letter: str) -> list[Shape]:
    return [
        rect(-0.33, -0.27, 0.33, 0.33, _WOOD, 0.03, _DARK_WOOD),
        rect(-0.36, -0.33, 0.36, -0.17, "#e8bd7d", 0.03, _DARK_WOOD),
        rect(-0.06, -0.33, 0.06, -0.11, _DARK_WOOD),
        label(0, 0.11, letter, 0.34),
    ]


def bag(letter: str) -> list[Shape]:
    return [
        polygon([(-0.16, -0.4), (0, -0.34), (0.16, -0.4), (0.05, -0.18), (-0.05, -0.18)], "#3c4650"),
        rect(-0.31, -0.22, 0.31, 0.37, "#3c4650", 0.24),
        line([(-0.08, -0.22), (0.08, -0.22)], YELLOW, 0.05),
        label(0, 0.09, letter, 0.33, WHITE),
    ]


def truck() -> list[Shape]:
    return [
        rect(-0.46, -0.27, 0.14, 0.21, WHITE, 0.03, INK),
        polygon([(0.15, -0.14), (0.34, -0.14), (0.47, 0.03), (0.47, 0.21), (0.15, 0.21)], GREEN),
        polygon([(0.21, -0.09), (0.32, -0.09), (0.4, 0.03), (0.21, 0.03)], _GLASS),
        rect(-0.435, 0.08, 0.115, 0.14, GREEN),
        *_wheels(-0.27, 0.29),
    ]


def vehicle(colour: str, initial: str) -> list[Shape]:
    return [
        rect(-0.12, -0.36, 0.04, -0.22, YELLOW, 0.04, INK),
        rect(-0.44, -0.26, 0.24, 0.2, colour, 0.09, WHITE),
        rect(0.1, -0.06, 0.47, 0.2, colour, 0.08),
        rect(0.1, -0.18, 0.2, -0.04, _GLASS, 0.03),
        *_wheels(-0.24, 0.26),
        label(-0.17, -0.05, initial, 0.4 if len(initial) < 2 else 0.35, WHITE),
    ]


def tick() -> list[Shape]:
    return [
        circle(0, 0, 0.4, GREEN, WHITE, 0.06),
        line([(-0.19, 0), (-0.05, 0.16), (0.2, -0.15)], WHITE, 0.11),
    ]


def building(colour: str = GREY) -> list[Shape]:
    windows = [rect(x, y, x + 0.13, y + 0.13, _GLASS) for x in (-0.27, -0.065, 0.14) for y in (-0.2, 0)]
    return [
        rect(-0.36, -0.3, 0.36, 0.38, colour, 0.02),
        rect(-0.41, -0.37, 0.41, -0.28, INK, 0.02),
        *windows,
        rect(-0.08, 0.2, 0.08, 0.38, INK),
    ]


def station(colour: str = GREY) -> list[Shape]:
    return [
        rect(-0.4, -0.12, 0.4, 0.36, WHITE, 0.02, INK),
        polygon([(-0.48, -0.11), (0, -0.42), (0.48, -0.11)], colour),
        rect(-0.3, 0.04, -0.04, 0.35, colour, 0.03),
        rect(0.04, 0.04, 0.3, 0.35, colour, 0.03),
    ]


def hospital(colour: str = GREEN) -> list[Shape]:
    return [
        rect(-0.38, -0.34, 0.38, 0.36, WHITE, 0.03, INK),
        rect(-0.07, -0.25, 0.07, 0.13, colour),
        rect(-0.19, -0.13, 0.19, 0.01, colour),
        rect(-0.1, 0.2, 0.1, 0.36, INK),
    ]


def hall(colour: str = GREY) -> list[Shape]:
    return [
        rect(-0.38, -0.14, 0.38, 0.3, colour),
        *(rect(x, -0.14, x + 0.1, 0.3, WHITE) for x in (-0.34, -0.147, 0.047, 0.24)),
        polygon([(-0.47, -0.14), (0, -0.42), (0.47, -0.14)], INK),
        rect(-0.46, 0.28, 0.46, 0.38, INK),
    ]


def tent(colour: str = GREY) -> list[Shape]:
    return [
        polygon([(0.12, 0.2), (0.32, -0.44), (0.52, 0.2)], GREEN),
        polygon([(-0.5, 0.36), (-0.06, -0.34), (0.38, 0.36)], ORANGE),
        polygon([(-0.21, 0.36), (-0.06, -0.04), (0.09, 0.36)], INK),
    ]


def shop(colour: str = GREY) -> list[Shape]:
    awning = [rect(-0.45 + 0.15 * n, -0.3, -0.3 + 0.15 * n, -0.06, WHITE if n % 2 else colour) for n in range(6)]
    return [
        rect(-0.41, -0.3, 0.41, 0.36, "#e9e2d4", 0.02, INK),
        *awning,
        rect(-0.46, -0.37, 0.46, -0.29, INK, 0.02),
        rect(-0.32, 0.03, 0.02, 0.25, SKY),
        rect(0.11, 0.03, 0.31, 0.36, INK),
    ]


def bridge(is_whole: bool) -> list[Shape]:
    spans = [(-0.5, 0.5)] if is_whole else [(-0.5, -0.16), (0.16, 0.5)]
    shapes = [rect(-0.42, 0.05, 0.42, 0.36, SKY, 0.1)]
    for side in (-1, 1):
        tower = 0.28 * side
        cable = [(0.5 * side, 0.03), (tower, -0.34), (0, -0.06) if is_whole else (0.17 * side, 0.2)]
        shapes += [line(cable, INK, 0.03), rect(tower - 0.04, -0.38, tower + 0.04, 0.3, INK)]
    return shapes + [rect(left, 0.02, right, 0.14, _DARK_WOOD) for left, right in spans]


def _wheels(*xs: float) -> list[Shape]:
    return [circle(x, 0.23, radius, fill) for x in xs for radius, fill in ((0.11, INK), (0.045, WHITE))]
