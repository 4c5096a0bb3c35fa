"""The command line: argument parsing only, a module per command group."""
