"""Training of the graph that proposes elements."""
