"""Before a run: whether the parameters and data are sound, and which stages are out of date."""
