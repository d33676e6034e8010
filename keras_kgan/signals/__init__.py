"""Signals: sensors, ECG, prices and any other series in time."""
