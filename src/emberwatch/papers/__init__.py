"""The two papers' methods, networks and experiments. Needs the `train` extra."""

import emberwatch.train  # noqa: F401  It sets PyTorch up, and must come before it.
