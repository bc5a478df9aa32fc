"""Results with their intervals and tests, as tables, plots and a page to listen to."""
