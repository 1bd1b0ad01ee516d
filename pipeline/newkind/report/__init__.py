"""One self-contained HTML page from the tables that scoring and discovery write."""

from newkind.report.page import Results, render

__all__ = ["Results", "render"]
