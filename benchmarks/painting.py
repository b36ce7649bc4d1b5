"""Time the painting window, from the end of a mouse stroke to the redrawn result.

    xvfb-run -s "-screen 0 1280x800x24" python -m benchmarks.painting [--save FOLDER]

The clock starts as the mouse button is released. "stroke" ends when a frame has been
drawn with the new answer under the stroke, "view" when one has it everywhere on the
screen, and "saved" when the mask is on disk. They are medians, in seconds, over strokes
that follow a first one of each class; "first" is the wait after that one.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

os.environ["NAPARI_CONFIG"] = ""  # so that the user's settings play no part

import numpy as np
import tifffile
from skimage.data import immunohistochemistry

from benchmarks.hand import Hand
from benchmarks.tables import report
from sklearn_segclass.painting import Project

COLUMNS = "image,first,stroke,slowest stroke,view,saved"
WINDOW = 1280, 800


def write_plane(path: Path, side: int) -> None:
    """Mirror the sample over and over. Noise keeps any two tiles from being equal."""
    rng, sample = np.random.default_rng(0), immunohistochemistry()
    image = np.pad(sample, [(0, side - len(sample))] * 2 + [(0, 0)], "symmetric")
    image ^= rng.integers(0, 4, image.shape, np.uint8)
    tifffile.imwrite(path, image, tile=(512, 512))


def write_stack(path: Path, depth: int) -> None:
    grey = immunohistochemistry()[..., 2]
    stack = np.stack([np.roll(grey, z - depth // 2, axis=1) for z in range(depth)])
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "ZYX"})


CASES = {
    "512×512, RGB": (write_plane, 512),
    "10,000×10,000, RGB": (write_plane, 10_000),
    "100×512×512, grey": (write_stack, 100),
}


def timed_stroke(hand: Hand, brush: int, start, end) -> tuple[float, float, float]:
    """Return the seconds for the columns stroke, view and saved."""
    page, mode = hand.session.page, hand.session.mode
    hand.choose(brush)
    point = hand.press_and_move(start, end)
    place = *page.view[:-2], *(slice(i, i + 1) for i in end)
    edition, times, shown = mode.edition, {}, set()

    def on_refresh(event) -> None:
        for name, window in (("stroke", place), ("view", page.view)):
            if mode.edition > edition and mode.has_answered(page, window):
                shown.add(name)

    def on_frame() -> None:
        for name in shown:
            times.setdefault(name, time.perf_counter())

    hand.layers.result.events.set_data.connect(on_refresh)
    hand.canvas.native.frameSwapped.connect(on_frame)
    began = time.perf_counter()
    hand.release(point)
    mode.masks.writing.add_done_callback(
        lambda _: times.update(saved=time.perf_counter())
    )
    hand.wait(lambda: len(times) == 3 or hand.panel.error.text())
    hand.layers.result.events.set_data.disconnect(on_refresh)
    hand.canvas.native.frameSwapped.disconnect(on_frame)
    assert not hand.panel.error.text(), hand.panel.error.text()
    hand.settle()
    return tuple(times[name] - began for name in ("stroke", "view", "saved"))


def measure(name: str, n_strokes: int) -> list[str]:
    write, size = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "image.tif")
        write(path, size)
        with Hand(Project(path), WINDOW) as hand:
            # The unmirrored copy of the sample that is nearest to the middle.
            corner = np.array(hand.session.page.marks.shape[-2:]) // 2048 * 1024
            camera = hand.viewer.scene.camera
            camera.center, camera.zoom = tuple(corner + 256), 1
            hand.settle()
            is_brown = immunohistochemistry()[..., 2] < 120
            rng = np.random.default_rng(0)

            def stroke(brush: int):
                rows = np.lib.stride_tricks.sliding_window_view(is_brown, 30, axis=1)
                starts = np.argwhere((rows == bool(brush)).all(axis=2))
                start = corner + rng.choice(starts)
                return start.tolist(), np.add(start, (0, 29)).tolist()

            hand.drag(*stroke(0))
            first, *_ = timed_stroke(hand, 1, *stroke(1))
            times = [
                timed_stroke(hand, i % 2, *stroke(i % 2)) for i in range(n_strokes)
            ]
    usual, view, saved = np.median(times, axis=0)
    slowest = max(own[0] for own in times)
    return [name, *(f"{x:.3f}" for x in (first, usual, slowest, view, saved))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the start of an image's name")
    parser.add_argument("--strokes", type=int, default=12)
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()

    def rows():
        yield COLUMNS.split(",")
        names = [name for name in CASES if name.startswith(options.only)]
        measure(next(iter(CASES)), 1)  # which loads the kernels and the network
        yield from (measure(name, options.strokes) for name in names)

    report("painting", rows(), options.save)


if __name__ == "__main__":
    main()
