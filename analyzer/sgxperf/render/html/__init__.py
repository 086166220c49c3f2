"""The HTML report."""

from pathlib import Path


def write_report(report: object, path: Path) -> None:
    """Writes the report as one offline file, atomically."""
    raise NotImplementedError
