"""Symmetric operators, their fast kernels, and Lanczos."""
