"""Drawing tasks: a scene of plain shapes, painted by Pillow here and as SVG in the browser."""
