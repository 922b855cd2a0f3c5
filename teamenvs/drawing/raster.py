"""Painting scenes with Pillow."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from teamenvs.drawing.scene import WHITE, Scene, Shape

_OVERSAMPLING = 2  # Pillow draws shapes with hard edges; shrinking smooths them.


def paint(scene: Scene, size: int | None = None) -> Image.Image:
    """Return an RGB image whose longer side is `size` pixels."""
    longest = max(scene.width, scene.height)
    scale = _OVERSAMPLING * (size or max(448, scene.unit_pixels * longest)) / longest
    image = _backdrop(scene.backdrop, scene.width, scene.height, scale).copy()
    _draw(image, scene.figures, scale)
    return image.reduce(_OVERSAMPLING)


@lru_cache(maxsize=8)
def _backdrop(shapes: tuple[Shape, ...], width: float, height: float, scale: float) -> Image.Image:
    image = Image.new("RGB", (round(width * scale), round(height * scale)), WHITE)
    _draw(image, shapes, scale)
    return image


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(pixels, 1))


def _draw(image: Image.Image, shapes: tuple[Shape, ...], scale: float) -> None:
    pen = ImageDraw.Draw(image, "RGBA")
    for shape in shapes:
        points = [(round(x * scale), round(y * scale)) for x, y in shape.points]
        fill, stroke, width = shape.fill or None, shape.stroke or None, round(shape.width * scale)
        match shape.kind:
            case "rect":
                (left, top), (right, bottom) = points
                # Pillow includes the far edge, which would overlap the next shape.
                corners = left, top, max(right - 1, left), max(bottom - 1, top)
                pen.rounded_rectangle(corners, round(shape.size * scale), fill, stroke, width)
            case "ellipse":
                pen.ellipse(points, fill, stroke, width)
            case "polygon":
                pen.polygon(points, fill)
            case "line":
                pen.line(points, stroke, width, joint="curve")
            case "text":
                font = _font(round(shape.size * scale))
                pen.text(points[0], shape.text, fill, font, "mm", stroke_width=width, stroke_fill=stroke)
