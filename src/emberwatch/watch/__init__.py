"""Watching cameras: frames in; incidents, blindness and heartbeats out."""
