"""Static pages, tables and editor formats, made from results."""
