"""ONNX Runtime: with its telemetry off, on one thread, and confined to memory."""

import functools
import os
import threading
from typing import Any

from sklearn_segclass.features._onnx_file import refers_to_files

_ONLY_FATAL_ERRORS = 4  # the others are raised, and need not be printed too

_locks: dict[int, threading.Lock] = {}  # by process, as a fork may inherit one held


def session(graph: bytes, keeps_memory: bool = False) -> Any:
    """Return this process's session for the content of an ONNX file.

    One that `keeps_memory` holds on to its peak. That suits a stream of tiles, which
    would otherwise splinter the heap and fault in fresh pages each time.
    """
    process = os.getpid()
    with _locks.setdefault(process, threading.Lock()):
        return _session(graph, keeps_memory, process)


@functools.lru_cache(maxsize=8)
def _session(graph: bytes, keeps_memory: bool, process: int) -> Any:
    if refers_to_files(graph):
        raise ValueError("it refers to other files; export it as a single one")
    # By default it reports to Microsoft, and stores an identifier of the device. It
    # reads this variable as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_ERRORS
    options.enable_cpu_mem_arena = keeps_memory
    options.enable_mem_pattern = not keeps_memory  # a block for each shape, all kept
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
