"""Cameras, terrain and rays: from pixels to places on the ground."""
