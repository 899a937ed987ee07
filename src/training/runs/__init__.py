"""A run's folder, its provenance, and what may be resumed or reused."""
