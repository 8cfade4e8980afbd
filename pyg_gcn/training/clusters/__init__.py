"""Clusters in closed form: a linear graph convolution, then k-means."""
