"""What the front ends write: legends, tables, maps and stamps, for whole folders."""

from sklearn_segclass.results._batch import BatchRun
from sklearn_segclass.results._class_names import names_in_polygons
from sklearn_segclass.results._demo_pictures import with_legend, write_picture
from sklearn_segclass.results._evaluating import Evaluation, matched_by_name
from sklearn_segclass.results._finding import Finding
from sklearn_segclass.results._folders import expand_wildcards, find_images, walk
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._joining import check_files, join_files
from sklearn_segclass.results._labelling import Labelling
from sklearn_segclass.results._legends import Legend, legend_bytes, read_legend
from sklearn_segclass.results._overlays import overlay
from sklearn_segclass.results._pairing import Pairs, pair_by_name
from sklearn_segclass.results._parts import EXTRAS
from sklearn_segclass.results._polygons import write_polygons
from sklearn_segclass.results._request import Request
from sklearn_segclass.results._segmenting import Segmenting
from sklearn_segclass.results._slots import Slots
from sklearn_segclass.results._stamps import read_stamp
from sklearn_segclass.results._watching import Watcher
from sklearn_segclass.results._workers import hush_libraries, workers

__all__ = ["write_polygons"]
