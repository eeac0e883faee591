"""Quantities as a brief writes them."""


def metres(distance_m: float) -> str:
    """A distance, no more exact than it can be."""
    if distance_m >= 995:
        return f"{distance_m / 1000:.1f} km"
    if distance_m >= 100:
        return f"{round(distance_m, -1):.0f} m"
    return f"{distance_m:.0f} m"
