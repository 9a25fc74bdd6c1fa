"""Time every public call beside its peers: ``python -m benchmarks --help``."""

import os

# One thread, here and in R: idle threads spin, and CPU time would count them.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
