"""Searching a library by templates, logos, a video or words."""
