"""Opens the tables that `shortlist-trainer export` wrote, as Parquet or CSV."""

import os
from pathlib import Path

import polars as pl

FOLDER = Path(os.environ.get("SHORTLIST_EXPORT", "../shortlist-export"))
# A CSV file does not say that a name such as 007 is text, nor what an empty column holds.
TEXT = {"run", "test", "branch", "commit", "rule", "files", "feature", "meaning", "outcome", "time"}
FLAGS = {"new_failure", "selected", "counted", "supported", "configured", "change_was_caught"}


def scan(table: str) -> pl.LazyFrame:
    listing = FOLDER / ".shortlist-export"
    names = listing.read_text().split() if listing.exists() else []
    paths = [FOLDER / name for name in names if Path(name).parts[0].partition(".")[0] == table]
    if not paths:
        raise FileNotFoundError(
            f"{FOLDER.resolve()} has no `{table}`: set SHORTLIST_EXPORT to what `shortlist-trainer export` wrote"
        )
    if paths[0].suffix == ".parquet":
        return pl.scan_parquet(paths)
    columns = pl.scan_csv(paths[0], infer_schema=False).collect_schema().names()
    return pl.scan_csv(paths, schema={name: kind_of(name) for name in columns})


def kind_of(column: str) -> type[pl.DataType]:
    return pl.String if column in TEXT else pl.Boolean if column in FLAGS else pl.Float64


def read(table: str) -> pl.DataFrame:
    return scan(table).collect()
