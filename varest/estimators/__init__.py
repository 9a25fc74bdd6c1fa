"""The estimators. Each checks its options and chooses the weights of a quadratic form."""
