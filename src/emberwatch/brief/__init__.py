"""From a drone flight to a map and a ranked list. Needs the `geo` extra."""
