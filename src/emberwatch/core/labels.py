"""The labels that have a meaning of their own."""

FIRE = "fire"
FIRE_SIGNS = ("flame", "smoke")
AT_RISK = ("person", "building")
