"""The scan: pictures and video in, results out, on one machine or many."""
