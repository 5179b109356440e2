"""The result of a comparison."""

import pandas as pd

from fabricsim.files import PathLike, attribute, open_result, read_table, result_file


def load_comparison(path: PathLike) -> pd.DataFrame:
    """The rows of `fabricsim compare -o OUT.h5`; `attrs` also has its `title` and `config`."""
    with open_result(result_file(path), "compare") as file:
        rows = read_table(file["rows"])
        rows.attrs.update(title=attribute(file, "title"), config=attribute(file, "config"))
    return rows
