"""Following the live release, so that no answer comes from one that has been replaced."""

import gc
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from yelp_pipeline.core.errors import PipelineError, Unavailable, explain
from yelp_pipeline.core.home import Home
from yelp_pipeline.recommend.lookup import Lookup
from yelp_pipeline.release.reader import MANIFEST, REPAIR, Release

log = logging.getLogger(__name__)


class Follower:
    """Only the event loop's thread may call `current`."""

    def __init__(self, home: Home) -> None:
        self._home, self._manifest = home, home.current / MANIFEST
        self._lookup: Lookup | None = None
        self._version: tuple[int, int] | None = None
        # Ranking holds the GIL, so more threads would only make each request slower.
        self.ranking_thread = ThreadPoolExecutor(1, "ranking")
        self.problem: PipelineError | None = None
        """Why the live release cannot be served in full."""
        self.is_warm = False
        """Whether its models are loaded and its lists are indexed."""

    def current(self) -> Lookup:
        """The live release or, while that cannot be opened, the one before it."""
        version = None
        with suppress(OSError):
            # A damaged release is rebuilt under the same id, so the id would not show that.
            found = self._manifest.stat()
            version = found.st_ino, found.st_mtime_ns
        if version is None or version != self._version:
            self._open(version)
        if not self._lookup:
            raise Unavailable(*self.problem.args if self.problem else ["The service is stopping."])
        return self._lookup

    def close(self) -> None:
        self._lookup = None
        self.ranking_thread.shutdown(cancel_futures=True)

    def _open(self, version: tuple[int, int] | None) -> None:
        try:
            lookup = Lookup(Release.live(self._home))
        except Exception as error:
            self._version = None
            self._report(explain(error))
            return
        self._lookup, self._version, self.problem, self.is_warm = lookup, version, None, False
        log.info("Serving release %s.", lookup.release.manifest.release_id)
        threading.Thread(target=self._warm_up, args=[lookup], name="warm-up").start()

    def _warm_up(self, lookup: Lookup) -> None:
        """Requests do not need this. Until it is done, they are only slower."""
        # The tracebacks of refused requests form cycles, which hold the previous release.
        gc.collect()
        try:
            self.ranking_thread.submit(lookup.warm_up).result()
        except Exception as error:
            if lookup is self._lookup:
                cause = f"The release's models cannot be loaded. {explain(error).cause}"
                self._report(PipelineError(cause, REPAIR))
        try:
            lookup.use_index(is_wanted=lambda: lookup is self._lookup)
        except Exception as error:
            log.warning("Stored lists stay slow, as they cannot be indexed in TMPDIR: %s", error)
        else:
            self.is_warm |= lookup is self._lookup

    def _report(self, problem: PipelineError) -> None:
        if str(problem) != str(self.problem):
            log.warning("%s", problem)
        # The original's traceback would keep its release in memory.
        self.problem = PipelineError(*problem.args)
