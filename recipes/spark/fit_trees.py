"""Fit trees on Spark to the table of `shortlist-trainer export --training`, for `train --trees`.

    spark-submit fit_trees.py EXPORT trees.json --workers 8

Needs pyspark, xgboost, scikit-learn, pandas and pyarrow on every node.
"""

import argparse
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from xgboost.spark import SparkXGBClassifier


def last_time_to_learn_from(table: DataFrame, hold_out: float) -> int:
    """Shortlist calibrates on broken runs, so the share is of those."""
    broken_runs = table.where("new_failure").select("time", "run").distinct()
    times = sorted(int(row.time) for row in broken_runs.collect())
    kept = int(len(times) * (1 - hold_out))
    if kept == 0:
        raise SystemExit(f"{len(times)} broken runs are too few both to learn from and to hold out")
    return times[kept - 1]


def with_features(table: DataFrame, names: list[str]) -> DataFrame:
    """As a dense array, since a sparse vector would make each zero a missing value."""
    values = [sql.coalesce(name, sql.lit(float("nan")).cast("float")) for name in names]
    return table.withColumns({"features": sql.array(*values), "label": sql.col("new_failure").cast("int")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", help="the folder that `export` wrote, as every node reaches it")
    parser.add_argument("out", type=Path, help="the JSON file to write, on the driver")
    parser.add_argument("--workers", type=int, default=1, help="at most the cluster's task slots")
    parser.add_argument("--trees", type=int, default=300)
    parser.add_argument("--hold-out", type=float, default=0.3, help="the latest share of the broken runs")
    options = parser.parse_args()
    if not 0 < options.hold_out < 1:
        parser.error("--hold-out must lie between 0 and 1")
    if options.trees < 1 or options.workers < 1:
        parser.error("--trees and --workers must be at least 1")
    if not options.out.parent.is_dir() or options.out.is_dir():
        parser.error(f"{options.out} must name a file in a folder that exists")

    spark = SparkSession.builder.appName("shortlist").getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    try:
        listed, table = (
            spark.read.parquet(f"{options.export}/{name}") for name in ("trends.parquet", "training")
        )
    except AnalysisException as cause:
        raise SystemExit(f"{options.export} is not what `export --training` writes: {cause}") from None
    trends = {row.feature: int(row.trend) for row in listed.collect()}
    seen_until = last_time_to_learn_from(table, options.hold_out)
    rows = with_features(table.where(sql.col("time") <= seen_until), list(trends))
    estimator = SparkXGBClassifier(
        weight_col="weight",
        num_workers=options.workers,
        # Otherwise a worker may get a month without a failure, or no rows.
        force_repartition=True,
        n_estimators=options.trees,
        learning_rate=0.05,
        grow_policy="lossguide",
        max_depth=0,
        # Shortlist scores trees of up to 32 leaves with vector instructions.
        max_leaves=31,
        min_child_weight=0.5,
        reg_lambda=10.0,
        max_delta_step=2.0,
        colsample_bytree=0.5,
        monotone_constraints=str(tuple(trends.values())),
    )
    trees = estimator.fit(rows.select("features", "label", "weight")).get_booster()
    trees.feature_names = list(trends)
    trees.set_attr(shortlist_seen_until=str(seen_until), shortlist_suite=table.head(1)[0].suite)
    options.out.write_bytes(trees.save_raw("json"))
    print(f"wrote {options.out}; next: shortlist-trainer train --trees {options.out}")


if __name__ == "__main__":
    main()
