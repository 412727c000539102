"""What the Python tests and the benchmarks share: mounts, model files and reference libraries."""
