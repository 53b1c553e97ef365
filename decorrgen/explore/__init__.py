"""Theory, metrics, sweeps and the word-length search."""
