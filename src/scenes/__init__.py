"""Grouping shots into scenes."""
