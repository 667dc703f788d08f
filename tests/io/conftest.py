import datetime as dt
import io

import pytest
import xlsxwriter

from multiweights.io.tables.format import TableFormat
from multiweights.io.tables.reader import read_matrix, read_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name that says nothing of the format."""

    def save(contents):
        path = tmp_path / "table"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


@pytest.fixture
def read(saved):
    def call(contents, needs=("y",), labels=(), **settings):
        table_format = TableFormat(**settings)
        return read_table(saved(contents), needs=needs, labels=labels, table_format=table_format)

    return call


@pytest.fixture
def matrix(saved):
    def call(contents, payoff_labels=None, **settings):
        values, *labels = read_matrix(saved(contents), TableFormat(**settings), payoff_labels)
        return values.tolist(), *labels

    return call


@pytest.fixture
def workbook():
    """The bytes of a workbook, from each sheet's rows. Sheets named hidden... are hidden."""

    def make(**sheets):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            dated = book.add_format({"num_format": "dd/mm/yyyy"})
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                if name.startswith("hidden"):
                    sheet.hide()
                for i, row in enumerate(rows):
                    for j, cell in enumerate(row):
                        if cell == "#N/A":
                            sheet.write_formula(i, j, "=NA()", None, cell)
                        else:
                            sheet.write(i, j, cell, dated if isinstance(cell, dt.date) else None)
        return file.getvalue()

    return make
