"""Side-by-side benchmarks. bench/run installs the peers and runs them."""
