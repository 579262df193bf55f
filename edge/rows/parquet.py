"""Parquet, which needs the `parquet` extra."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from edge.errors import EdgeError, UsageError
from edge.messages import Row

try:
    import pyarrow
    import pyarrow.parquet
except ImportError as error:
    raise UsageError("Parquet needs pyarrow: pip install pyarrow") from error

METADATA_KEY = "edge"
_TYPES = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
_BATCH_ROWS = 256  # as Python objects, rows take ten times the memory of columns
_GROUP_BYTES = 2**23


class ParquetWriter:
    def __init__(self, path: Path, types: dict[str, type], metadata: dict[str, Any] | None) -> None:
        fields = [(name, _TYPES[kind]) for name, kind in types.items()]
        self._schema = pyarrow.schema(fields, metadata and {METADATA_KEY: json.dumps(metadata)})
        texts = [name for name, kind in types.items() if kind is str]
        self._file = pyarrow.parquet.ParquetWriter(path, self._schema, use_dictionary=texts)
        self._rows: list[Row] = []
        self._batches: list[pyarrow.RecordBatch] = []

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._rows.append(row)
            if len(self._rows) == _BATCH_ROWS:
                self._end_batch()
                if len(self._batches) * self._batches[0].nbytes > _GROUP_BYTES:
                    self._end_group()

    def flush(self) -> None:
        """Parquet cannot be read before it is closed, so an early write would only make it larger."""

    def close(self) -> None:
        self._end_batch()
        self._end_group()
        self._file.close()

    def _end_batch(self) -> None:
        self._batches.append(pyarrow.RecordBatch.from_pylist(self._rows, self._schema))
        self._rows = []

    def _end_group(self) -> None:
        self._file.write_table(pyarrow.Table.from_batches(self._batches))
        self._batches = []


def read_parquet(
    path: Path, columns: Sequence[str] | None, rows: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Batches of at most `rows`: each one's length and columns. A null number is NaN."""
    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, columns=columns, use_threads=False):
                yield len(batch), {name: _cells(batch[name]) for name in batch.column_names}
    except pyarrow.ArrowException as error:
        raise EdgeError(f"{path} is damaged, or is not Parquet.") from error


def _cells(column: pyarrow.Array) -> Any:
    return (
        column.to_numpy(zero_copy_only=False)
        if pyarrow.types.is_floating(column.type)
        else column.to_pylist()
    )
