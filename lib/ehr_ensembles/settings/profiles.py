"""What each profile changes in the papers' settings. Values alone: the edition digests them, and not this file."""

from typing import Any

PROFILES: dict[str, dict[str, Any]] = {
    "paper": {},
    "reduced": {
        "windows": [2, 6, 12, 20], "dimensions": 100, "embedding_epochs": 3, "trees": 100, "folds": 5,
        "max_task_size": 1000, "max_cohort_size": 10_000, "share_spaces_above": 100_000,
    },
    "quick": {
        "windows": [2, 6, 12, 20], "dimensions": 50, "embedding_epochs": 3, "trees": 100, "folds": 5,
        "max_task_size": 400, "ablation_trees": 50, "ablation_folds": 3, "max_cohort_size": 8000,
        "tuning_trials": 2, "panel_sizes": [5, 10, 20], "simulated_patients": 4500,
        "penalties": [0.015, 0.3], "max_corpus_events": 5_000_000,
        "max_unbalanced_rows": 4000, "repeats": 1, "share_spaces_above": 300_000,
    },
    "smoke": {
        "simulated_patients": 600, "n_targets": 3, "windows": [2, 4], "dimensions": 8, "embedding_epochs": 1,
        "trees": 10, "folds": 2, "max_task_size": 80, "ablation_trees": 10, "ablation_folds": 2,
        "max_cohort_size": 400, "repeats": 1, "baseline_trees": 10, "ecnn_epochs": 1, "tuning_trials": 1,
        "panel_sizes": [5, 10], "penalties": [0.005, 0.05], "jobs": 1, "max_unbalanced_rows": 600,
    },
}  # fmt: skip
