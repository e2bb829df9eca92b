"""From a model to the operator of its sensors' log-likelihood ratios."""
