from jaxatc.reports.report import Report

__all__ = ["Report"]
