"""`python -m benchmarks` times crewtui beside real CrewAI, against a local model server."""
