"""Runs one benchmark, on one thread unless it says otherwise."""

import sys

from tests.benchmarks import builds, forests, sparse_models
from threadpoolctl import threadpool_limits

if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    function = next(getattr(module, name) for module in (forests, sparse_models, builds) if hasattr(module, name))
    with threadpool_limits(1):
        function(*arguments)
