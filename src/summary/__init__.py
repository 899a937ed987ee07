"""The steps of a summary: keyframes, their importance, and the tapestry."""
