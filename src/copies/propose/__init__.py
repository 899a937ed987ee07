"""Where features say that two videos may share footage."""
