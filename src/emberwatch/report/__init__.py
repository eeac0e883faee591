"""Results as text, annotated pictures and pages."""
