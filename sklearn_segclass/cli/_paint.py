"""``segclass paint``."""

import argparse

from sklearn_segclass.painting import Project, check_window


def paint(options: argparse.Namespace) -> bool:
    """Open the window on a project, and return when it is closed."""
    check_window()
    given = {
        "upright": False if options.raw_orientation else None,
        "bands": options.bands,
        "pixel_size": options.pixel_size,
        "axes": options.axes,
        "series": options.series,
        "level": options.level or None,
        "joins": options.join or None,
    }
    reading = {name: value for name, value in given.items() if value is not None}
    with Project(options.images, options.output, reading) as project:
        print(f"Your strokes are saved in {project.folder}", flush=True)
        from sklearn_segclass.painting.window import run_window

        run_window(project, options.jobs)
    return False
