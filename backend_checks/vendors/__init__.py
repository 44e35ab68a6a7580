"""One file for each vendor, which fills in `lowering.Backend`. These import torch."""
