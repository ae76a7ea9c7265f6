"""Functions that draw one figure each. A function's docstring is its figure's alt text."""
