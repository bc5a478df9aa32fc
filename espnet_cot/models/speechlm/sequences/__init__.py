"""From a chain and an exchange to the rows that the model sees."""
