"""The tests that ExecuTorch and its vendors wrote: finding them, ranking them, and running them as cells."""
