"""Score the segmenters and labelers, and their peers, on labelled photos.

    python -m benchmarks.quality DATA [--split val] [--tables TABLE ...] [--save FOLDER]

Choose settings with ``--split val``; the default, ``test``, is only for reporting.
"""

import argparse
from pathlib import Path

from benchmarks import (
    field_quality,
    region_quality,
    scene_quality,
    tuning_quality,
    volume_quality,
)
from benchmarks.tables import report

TABLES = {
    "oracle": region_quality.oracle,
    "volumes": volume_quality.volumes,
    "regions": region_quality.segmenters,
    "poor-photos": region_quality.poor_photos,
    "other-photos": region_quality.other_photos,
    "without-truth": tuning_quality.without_truth,
    "papers": region_quality.papers,
    "labelers": scene_quality.labelers,
    "backbones": scene_quality.backbones,
    "shipped-scenes": scene_quality.shipped,
    "skin-tones": scene_quality.skin_tones,
    "scene-changes": scene_quality.changes,
    "scribbles": scene_quality.scribbles,
    "fields": field_quality.fields,
    "exposures": field_quality.exposures,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--save", type=Path, help="a folder for the tables")
    options = parser.parse_args()
    for name in options.tables:
        report(name, TABLES[name](options.data, options.split), options.save)


if __name__ == "__main__":
    main()
