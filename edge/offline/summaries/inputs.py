"""The inputs of one summary: which must be analysed, what each is called, and what made their rows."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from edge.capture.stream import Input
from edge.errors import EdgeError
from edge.offline.batch.steps import Batch
from edge.offline.summaries.sources import StoredRows, stored_rows
from edge.offline.trials.logs import listed
from edge.offline.trials.names import has_known_suffix
from edge.rows.metadata import Metadata, describe_analysis
from edge.settings import EXPRESSIONS, Settings


class Inputs:
    """Each input is `stored`, `unreadable`, or `media` to analyse as `analysis` says.

    `classes` are those of them all. `aliases` has the names by which a trial log may know each source.
    """

    def __init__(self, inputs: Sequence[Input], batch: Batch, reanalyze: bool) -> None:
        self._settings = batch.settings
        self.stored: dict[Input, StoredRows] = {}
        self.unreadable: list[str] = []
        self.media: list[Input] = []
        for found in inputs:
            try:
                if stored := stored_rows(found, reanalyze):
                    self.stored[found] = stored
                else:
                    self.media.append(found)
            except EdgeError as error:
                self.unreadable.append(str(error))
        classes = [stored.classes for stored in self.stored.values()]
        self.analysis: Metadata = {}
        if self.media:
            classes.append(batch.model.classes)
            self.analysis = describe_analysis(batch.settings, batch.model.sha256)
        self.classes = tuple(dict.fromkeys(chain(*classes))) or EXPRESSIONS

        sources = {
            found: self.stored[found].source if found in self.stored else found.source for found in inputs
        }
        uses = Counter(sources.values())
        self._names = {found: _name(found, source, uses[source]) for found, source in sources.items()}
        self.aliases: dict[str, Sequence[str]] = {
            self._names[found]: (source, found.source) for found, source in sources.items()
        }

    def note_sources(self, found: Input, sources: Sequence[str]) -> None:
        """Only reading all of a file tells whether it has several `sources`."""
        if len(sources) > 1:
            del self.aliases[self._names.pop(found)]
            self.aliases |= {source: (source,) for source in sources}

    def name_of(self, found: Input, source: str) -> str:
        return self._names.get(found, source)

    def notices(self) -> Iterator[str]:
        if self.stored and self._settings != Settings(models=self._settings.models):
            yield "Result files are summarized as they are. The flags of `edge analyze` do not change them."
        made_by = [stored.made_by for stored in self.stored.values()] + [self.analysis]
        models = {model["sha256"]: model["name"] for made in made_by if (model := made.get("model"))}
        if len(models.keys() - {None}) > 1:
            yield f"The inputs were analysed with different models: {listed(models.values())}."


def _name(found: Input, source: str, uses: int) -> str:
    """A result file lends its name to its source, if that is a device or is also another input's."""
    is_a_path = has_known_suffix(source) or found.source.startswith(source + os.sep)
    return source if is_a_path and uses == 1 else found.source
