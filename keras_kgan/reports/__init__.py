"""Evaluation, and what is written of it: the verdict, the report and a card."""
