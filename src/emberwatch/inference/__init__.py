"""Model files, the graph runtime, views of a picture and regions."""
