"""The rows of an output."""

import html
import itertools
from typing import Any

from . import _engine

# What a table shows of itself.
ROWS_AT_EACH_END = 5
COLUMNS = 30
CHARACTERS_IN_A_CELL = 60


def shortened(text: str) -> str:
    return text if len(text) <= CHARACTERS_IN_A_CELL else text[:CHARACTERS_IN_A_CELL - 1] + "…"


class Table:
    """The rows of an output, which never change. Other libraries take them as they take any Arrow stream:

        polars.DataFrame(table), pyarrow.table(table), pandas.DataFrame.from_arrow(table)
    """

    def __init__(self, table: _engine.Table) -> None:
        self._table = table

    def __len__(self) -> int:
        return self._table.rows

    @property
    def types(self) -> dict[str, str]:
        """The type of each column, as a program spells it."""
        return dict(zip(self._table.names, self._table.types))

    def to_dict(self) -> dict[str, list[Any]]:
        """Each column as a list of Python's own values."""
        return {name: self._table.values(column, 0, len(self)) for column, name in enumerate(self._table.names)}

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The interface lets a producer ignore the request, and the consumer then casts."""
        return self._table.stream()

    def __arrow_c_schema__(self) -> object:
        return self._table.schema()

    def __repr__(self) -> str:
        lines = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in line] for line in self._preview()]
        widths = [max(map(len, column)) for column in zip(*lines)]
        return "\n".join([self._size(), *("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        names, types, *rows = self._preview()
        # The classes keep notebooks from reading text between dollar signs as mathematics.
        return (f'<table class="tex2jax_ignore mathjax_ignore"><caption>{self._size()}</caption>'
                f"<thead>{row('th', names)}{row('td', types)}</thead>"
                f"<tbody>{''.join(row('td', cells) for cells in rows)}</tbody></table>")

    def _size(self) -> str:
        counts = (len(self), "row"), (len(self._table.names), "column")
        return ", ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in counts)

    def _cell(self, column: int, row: int | None) -> str:
        if row is None:
            return "…"
        try:
            value, = self._table.values(column, row, 1)
        except OverflowError:
            return "(out of Python's range)"
        return "null" if value is None else str(value)

    def _preview(self) -> list[list[str]]:
        """The names, the types, and the first and last rows."""
        names, count = self._table.names, len(self)
        rows: list[int | None] = [*range(min(count, 2 * ROWS_AT_EACH_END))]
        if count > len(rows):
            rows[ROWS_AT_EACH_END:] = [None, *range(count - ROWS_AT_EACH_END, count)]
        columns = range(min(len(names), COLUMNS))
        cells = ([self._cell(column, row) for column in columns] for row in rows)
        further = ["…"] if len(names) > COLUMNS else []
        return [[*map(shortened, line[:COLUMNS]), *further]
                for line in itertools.chain([names, self._table.types], cells)]
