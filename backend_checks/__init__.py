"""Lowers test cases for ExecuTorch backends and compares what they compute."""
