"""Monitoring: the status, alerts, data drift, and backtests of earlier releases."""
