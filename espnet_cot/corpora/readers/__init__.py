"""One module per kind of corpus: each finds files, and hands rows to the ledger."""
