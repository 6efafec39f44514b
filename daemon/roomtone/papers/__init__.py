"""The two papers' features, searches and experiments. No service imports this package."""
