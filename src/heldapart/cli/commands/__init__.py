"""One module a command: a docstring, `arguments(parser)` and `main(args)`."""
