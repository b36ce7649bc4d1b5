"""Take the screenshots of the painting window, by working it with mouse events.

xvfb-run -s "-screen 0 1280x800x24" python -m doc.draw_painting
"""

import os
import tempfile
from pathlib import Path

os.environ["NAPARI_CONFIG"] = ""  # so that the user's settings play no part

from PIL import Image
from qtpy.QtCore import QPoint
from skimage import data

from benchmarks.hand import Hand
from sklearn_segclass.painting import Project

STATIC = Path(__file__).parent / "_static"
SIZE = 1280, 680


def opened(folder, **images):
    (folder / "images").mkdir(parents=True)
    for name, image in images.items():
        Image.fromarray(image).save(folder / f"images/{name}.png")
    return Hand(Project(folder / "images"), SIZE)


def paint(hand, row, *strokes):
    hand.choose(row)
    for stroke in strokes:
        hand.drag(*stroke)
        hand.settle()


def take(hand, name, with_layers=False):
    """Save the window; napari's own controls are shown only `with_layers`."""
    hand.choose(hand.panel.brushes.list.currentRow())
    hand.settle()
    picture = Image.fromarray(hand.viewer.screenshot(canvas_only=False, flash=False))
    if not with_layers:
        corner = hand.canvas.native.mapTo(hand.widget.window(), QPoint())
        bottom = corner.y() + hand.canvas.native.height()
        picture = picture.crop((corner.x(), corner.y(), picture.width, bottom))
    picture.convert("RGB").save(
        STATIC / f"{name}.jpg", quality=75, subsampling=0, optimize=True
    )


def classes(folder):
    tissue = data.immunohistochemistry()
    with opened(folder, colon=tissue, turned=tissue.swapaxes(0, 1)) as hand:
        buttons = hand.panel.brushes
        for row, name in enumerate(["stroma", "stained gland"]):
            hand.choose(row)
            hand.click(buttons.name_button)
            hand.name(name)
        paint(hand, 0, [(400, 200), (290, 205), (280, 300)], [(380, 25), (440, 35)])
        paint(hand, 1, [(40, 60), (110, 50), (190, 110)], [(60, 400), (210, 410)])
        paint(hand, 1, [(360, 300), (440, 330)], [(370, 105), (460, 95)])
        paint(hand, 0, [(120, 480), (220, 475)])
        take(hand, "painting", with_layers=True)
        for _ in range(2):
            hand.key("u")
        take(hand, "painting-unsure")


def objects(folder):
    with opened(folder, coins=data.coins()) as hand:
        hand.switch(1)
        take(hand, "painting-objects")


def cut_out(folder):
    with opened(folder, coffee=data.coffee()) as hand:
        hand.switch(2)
        paint(hand, 2, [(10, 160), (310, 420)])
        paint(hand, 0, [(245, 207), (285, 215)], [(80, 290), (160, 290)])
        paint(hand, 0, [(200, 215), (245, 290), (205, 365)])
        take(hand, "painting-cut-out")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for draw in (classes, objects, cut_out):
            draw(Path(scratch, draw.__name__))
