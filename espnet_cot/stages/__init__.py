"""One module per stage: each reads files, calls the packages below, and writes files."""
