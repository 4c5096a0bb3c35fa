"""Keeping a work folder's report up to date. A report that is current costs no heavy import."""

from pathlib import Path
from typing import Any

from nmtsmt.analysis.report.files import ReportFiles
from nmtsmt.pipeline.hashing import digest_of
from nmtsmt.pipeline.runner import Run
from nmtsmt.recipes.plan import Plan

_VERSION = 2
"""Raise it when the same run starts to give another report."""


def update_report(
    files: ReportFiles, results: dict[str, Any], plan: Plan, finished: Run, work: Path
) -> None:
    """Write the report unless it is of these very results. One that is switched off is removed."""
    if not results["recipe"]["report"]:
        files.remove()
        return
    stamp = digest_of([_VERSION, results, [folder.name for folder in finished.folders.values()]])
    if not files.are_current(stamp):
        from nmtsmt.analysis.report.page import write_report
        from nmtsmt.recipes.report_page import run_page

        write_report(files, run_page(results, plan, finished, work), stamp)
