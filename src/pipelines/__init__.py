"""Videos in, typed results out. Nothing here imports Lightning."""
