"""Scenes, which a task draws once for frames, replays and the web app."""

from teamenvs.drawing.scene import Point, Scene, Shape, circle, label, line, polygon, rect

__all__ = ["Point", "Scene", "Shape", "circle", "label", "line", "polygon", "rect"]
