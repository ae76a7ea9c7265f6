"""Experiment 2: what a forest gains over its average tree."""

import pandas as pd


def with_diversity(scores: pd.DataFrame) -> pd.DataFrame:
    """Add `diversity_accuracy` and `diversity_auc`: the forest's score less the mean of its trees'."""
    wide = scores.pivot_table("value", ["task", "method", "fold"], "metric", sort=False)
    gains = {f"diversity_{metric}": wide[metric] - wide[f"tree_{metric}"] for metric in ("accuracy", "auc")}
    added = pd.DataFrame(gains).rename_axis(columns="metric").stack().dropna().rename("value").reset_index()
    return pd.concat([scores, added], ignore_index=True)
