"""A head for each kind of example, with the batcher that feeds it."""
