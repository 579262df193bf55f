"""A family of interchangeable methods, found by name and imported only when used."""

from collections.abc import Callable
from pkgutil import resolve_name

from edge.errors import EdgeError, UsageError, unknown


class Family[Method]:
    """Our own table of "module:class", joined by other packages' entry points in `edge.<kind>s`."""

    def __init__(self, kind: str, table: dict[str, str]) -> None:
        self.kind = kind
        self._table = table

    def names(self) -> list[str]:
        return list(self._table | self._plugins())

    def __getitem__(self, name: str) -> Callable[[], Method]:
        target = self._table.get(name) or self._plugins().get(name)
        if target is None:
            raise UsageError(unknown(self.kind, name, self.names()))
        try:
            create: Callable[[], Method] = resolve_name(target)
        except (ImportError, AttributeError) as error:
            raise EdgeError(f"The {self.kind} {name!r} ({target}) cannot be imported: {error}") from error
        return create

    def _plugins(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {entry.name: entry.value for entry in entry_points(group=f"edge.{self.kind}s")}
