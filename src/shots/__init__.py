"""Finding cuts, dissolves and fades."""
