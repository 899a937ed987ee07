"""The `shotlab` command, one file per subcommand."""
