"""`pytest benchmarks` times every workload and rewrites the tables of docs/performance.md."""
