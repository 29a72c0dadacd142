"""Summaries, plots and the report, all drawn from plain records."""
