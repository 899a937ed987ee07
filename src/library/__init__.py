"""What is stored of indexed videos: the tables, and opening, repairing and filling them. All SQL is here."""
