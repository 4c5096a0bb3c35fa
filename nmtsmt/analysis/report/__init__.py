"""``report.html``: one file that works offline."""

REPORT_FILE = "report.html"
