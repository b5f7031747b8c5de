"""The command line: one module for each command."""

import os

# Before NumPy loads. dcmd's matrices are so small that more threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
