"""Many inputs through the pipeline, in this process or spread over workers."""

import tempfile
import threading
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

from edge.capture.files import is_image
from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.model.classifier import Model, shipped_models
from edge.offline.analysis import Step, run_inputs
from edge.offline.parallel import parallel_map
from edge.pipeline import Pipeline
from edge.settings import Settings
from edge.support.files import scratch_folder

_PHOTOS_PER_TASK = 16

_worker = threading.local()  # Dask runs several tasks of one process at once


@dataclass
class Batch:
    """How to analyse: with which settings, and on how many cores or which cluster."""

    settings: Settings
    jobs: int = 1
    scheduler: str | None = None

    @cached_property
    def pipeline(self) -> Pipeline:
        """The one in this process."""
        return Pipeline(self.settings)

    @cached_property
    def model(self) -> Model:
        if self.jobs == 1 and not self.scheduler:
            return self.pipeline.stages.model
        return Model(self.settings.model)

    def steps(self, inputs: Sequence[Input], folder: Path | None) -> Generator[Step]:
        """The steps of all `inputs` in order, without their frames if workers made them.

        Workers hand their rows over in hidden files, so that memory stays flat. These lie in `folder`,
        which a cluster must share.
        """
        tasks = list(_tasks(inputs))
        if not self.scheduler and (self.jobs == 1 or (len(tasks) == 1 and self.jobs >= 0)):
            yield from run_inputs(self.pipeline, inputs)
            return
        import msgpack

        folder = folder or Path("." if self.scheduler else tempfile.gettempdir())
        with scratch_folder(folder.absolute()) as scratch:
            work = partial(_spool, _portable(self.settings), scratch)
            with closing(parallel_map(work, tasks, self.jobs, self.scheduler)) as spools:
                for task, spool in zip(tasks, spools, strict=True):
                    with spool.open("rb") as file:
                        for index, rows, progress, last, error in msgpack.Unpacker(file):
                            yield Step(task[index], rows, None, progress, last, error)
                    spool.unlink()


def is_one_photo(inputs: Sequence[Input]) -> bool:
    return len(inputs) == 1 and is_image(inputs[0].path)


def _tasks(inputs: Sequence[Input]) -> Iterator[list[Input]]:
    """One photo is too little work to send to another process."""
    for photos, run in groupby(inputs, lambda found: is_image(found.path)):
        alike, size = list(run), _PHOTOS_PER_TASK if photos else 1
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _portable(settings: Settings) -> Settings:
    """A worker may have another working folder."""

    def absolute(path: str | Path | None) -> Path | None:
        return Path(path).absolute() if path else None

    return replace(
        settings,
        model=settings.model if str(settings.model) in shipped_models() else Path(settings.model).absolute(),
        models=absolute(settings.models),
        neutral=absolute(settings.neutral),
        gallery=absolute(settings.gallery),
    )


def _spool(settings: Settings, scratch: Path, task: list[Input]) -> Path:
    import msgpack

    if not scratch.is_dir():
        raise EdgeError(f"A worker cannot see {scratch.parent}. The cluster must share that folder.")
    if getattr(_worker, "run", None) != scratch:
        _worker.pipeline, _worker.run = Pipeline(settings), scratch
    spool = scratch / uuid.uuid4().hex
    with spool.open("wb") as file:
        for step in run_inputs(_worker.pipeline, task):
            file.write(
                msgpack.packb([task.index(step.input), step.rows, step.progress, step.last, step.error])
            )
    return spool
