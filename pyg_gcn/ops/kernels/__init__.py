"""Compiled kernels. They take plain arrays, check nothing, and are imported on first use."""
