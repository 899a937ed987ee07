"""Pages, tables and editor formats, made from the pipelines' results."""
