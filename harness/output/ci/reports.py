"""The files that `check` writes for CI. However it ends, none of them is left as an earlier night wrote it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.history import History, read_history
from harness.analysis.nightly import Check
from harness.errors import InputError
from harness.language import tr
from harness.output.ci.junit import junit_of_check, junit_of_failure
from harness.output.ci.markdown import markdown_of_check, markdown_of_failure
from harness.output.html.pages import write_comparison_report, write_failure_report
from harness.output.paths import writable
from harness.run.store import Store


@dataclass(frozen=True)
class Reports:
    junit: Path | None
    markdown: Path | None
    html: Path | None

    def begin(self, experiment: str) -> None:
        """A process that is killed gets no last word, so the reports say from the start that there is no result."""
        paths = self.junit, self.markdown, self.html
        # A pipe or a device keeps nothing from an earlier night, and would get both versions.
        files = Reports(*(path if path and (path.is_file() or not path.exists()) else None for path in paths))
        files.write_failure(experiment, tr("The check has not finished: it is still running, or it was killed."))
        for path in filter(None, paths):
            writable(path)

    def write(self, check: Check, html: Path) -> None:
        if self.junit:
            self.junit.write_bytes(junit_of_check(check))
        if self.markdown:
            self.markdown.write_bytes(markdown_of_check(check).encode())
        write_comparison_report(check, html)

    def write_failure(self, experiment: str, message: str, store: Store | None = None) -> None:
        """A report that can't be written keeps neither the others nor the real error from being told.

        With `store`, the page also shows the experiment's past nights.
        """
        with suppress(InputError, OSError):
            if self.junit:
                writable(self.junit).write_bytes(junit_of_failure(experiment, message))
        with suppress(InputError, OSError):
            if self.markdown:
                writable(self.markdown).write_bytes(markdown_of_failure(experiment, message).encode())
        history = History([])
        with suppress(InputError, OSError):
            if self.html and store:
                history = read_history(store, experiment)
        with suppress(InputError, OSError):
            if self.html:
                write_failure_report(experiment, message, history, writable(self.html))
