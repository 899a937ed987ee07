"""Shots, scenes, copies, summaries and concepts in edited video."""
