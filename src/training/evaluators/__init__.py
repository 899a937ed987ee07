"""What a test shows besides the net's scores: baselines on the same items, tables and plots."""
