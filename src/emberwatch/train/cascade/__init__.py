"""The default recipe: small heads on the patches of a frozen vision transformer."""
