"""Speed against the alternatives, as ratios from one run: `make bench`."""
