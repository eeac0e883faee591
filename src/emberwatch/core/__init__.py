"""Results, labels, boxes, errors and text: what every other package shares."""
