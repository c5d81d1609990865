"""`python doomed.py POINT ARGUMENTS...` is `yelp-pipeline ARGUMENTS...`, killed at that point."""

import os
import signal
import sys
from dataclasses import replace

from yelp_pipeline.cli import app
from yelp_pipeline.refresh import graph, publishing, retention
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.snapshot import build

# The process dies as the function returns, so the work is done and nothing has taken note of it.
FUNCTIONS = {
    "snapshot": (build, "build_snapshot"),
    "registered": (Registry, "register"),
    "committed": (publishing, "commit"),
    "journalled": (Journal, "write"),
    "switched": (Journal, "switch"),
    "one_alias_moved": (Registry, "point_champion"),
    "pruned": (retention, "prune_releases"),
}


def fatal(function):
    def call(*arguments, **options):
        function(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    return call


if __name__ == "__main__":
    _, point, *words = sys.argv
    if point in FUNCTIONS:
        setattr(*FUNCTIONS[point], fatal(getattr(*FUNCTIONS[point])))
    else:
        graph.STEPS[point] = replace(
            graph.STEPS[point], function=fatal(graph.STEPS[point].function)
        )
    app(words)
