"""Checking on registered pixels that two videos show the same footage, and comparing their sound."""
