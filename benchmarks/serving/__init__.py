"""The parts of `benchmarks.service`."""
