"""The two papers' networks: a backbone and a head, trained on whole pictures."""
