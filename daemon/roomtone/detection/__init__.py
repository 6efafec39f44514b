"""The online BIC detector and the place model. No I/O."""
