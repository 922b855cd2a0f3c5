"""An environment's render modes."""

from typing import Any

import numpy as np

from teamenvs.common.errors import import_extra
from teamenvs.task import Task

RENDER_MODES = ("human", "rgb_array", "ansi")


class Renderer:
    FRAMES_PER_SECOND = 6

    @classmethod
    def metadata(cls, modes: tuple[str, ...] = RENDER_MODES, **more: Any) -> dict[str, Any]:
        return {"render_modes": list(modes), "render_fps": cls.FRAMES_PER_SECOND, **more}

    def __init__(self, task: Task) -> None:
        self._task = task
        self._clock: Any = None  # pygame's, while the window is open.

    def render(self, mode: str, state: np.ndarray, viewer: int | None) -> np.ndarray | str | None:
        if mode == "ansi":
            return self._task.describe(state, viewer)
        from teamenvs.drawing.raster import paint

        pixels = np.array(paint(self._task.scene(state, viewer)))
        if mode == "rgb_array":
            return pixels
        self._show(pixels)
        return None

    def close(self) -> None:
        if self._clock is not None:
            import_extra("pygame", "window").display.quit()
            self._clock = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_clock": None}

    def _show(self, pixels: np.ndarray) -> None:
        pygame = import_extra("pygame", "window")
        if self._clock is None or not pygame.display.get_init():
            pygame.display.init()
            pygame.display.set_caption(self._task.name)
            pygame.display.set_mode(pixels.shape[1::-1])
            self._clock = pygame.time.Clock()
        pygame.display.get_surface().blit(pygame.surfarray.make_surface(pixels.swapaxes(0, 1)), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self.FRAMES_PER_SECOND)
