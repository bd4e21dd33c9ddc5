"""The report of a search for a better prompt."""

from pathlib import Path
from urllib.parse import quote

from harness.output.html.pages import write_page
from harness.output.wording import search as search_words
from harness.search.result import Improvement


def write_search_report(result: Improvement, comparison: Path | None) -> None:
    """`comparison` is the report on the held-out runs, which lies in the same folder."""
    best = result.found.best
    write_page(
        result.report,
        "search",
        result=result,
        words=search_words,
        winners=best.lineage() if best else [],
        comparison_link=comparison and quote(comparison.name),
    )
