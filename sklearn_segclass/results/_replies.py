"""What a worker does. It takes and gives bytes, so it may run on any machine."""

import dataclasses
import io
from pathlib import Path
from typing import NamedTuple

from sklearn_segclass._core.atomic import write_atomically
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._results import Results, Task
from sklearn_segclass.results._watching import explain


class Reply(NamedTuple):
    """The results of one photo."""

    task: Task  # with the stamp of its mask, and without its photo's bytes
    files: dict[str, bytes]
    rows: Rows  # of its objects

    def write(self, part: str, path: Path) -> None:
        """Put one part in its place."""
        write_atomically(path, self.files[part])


def reply_to(job: Job, tasks: list[Task]) -> list[Reply | str]:
    """Turn photos' bytes into their results' bytes, or into what went wrong."""
    replies: list[Reply | str] = []
    for task in tasks:
        try:
            results = Results(job, task)
            files = {}
            for part in task.parts:
                file = io.BytesIO()
                results.write(part, file)
                files[part] = file.getvalue()
        except Exception as error:
            replies.append(explain(error, task.source.name))
            continue
        source = dataclasses.replace(task.source, data=b"")
        done = task._replace(source=source, stamp=results.stamp)
        replies.append(Reply(done, files, results.rows))
    return replies
