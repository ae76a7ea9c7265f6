"""From `Records` to labelled tasks, cohorts and folds."""
