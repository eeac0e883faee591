"""Cameras, terrain and rays: from pixels to places on the ground.

`compass`, `rays`, `terrain` and `camera` work in the plain install. The other modules need the `geo` extra.
"""
