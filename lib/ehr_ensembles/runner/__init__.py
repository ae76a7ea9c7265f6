"""papermill, Jupyter Book and the command line."""
