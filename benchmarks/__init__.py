"""Measurements through the real server. Run each from the checkout, as `python -m benchmarks.NAME`."""
