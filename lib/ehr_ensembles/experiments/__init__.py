"""One module per notebook: tasks, models and evaluation become tidy tables."""
