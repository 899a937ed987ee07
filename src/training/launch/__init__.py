"""From a command line to ranks on devices."""
