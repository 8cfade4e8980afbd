"""Outputs, metrics, calibration, baselines and the verdict."""
