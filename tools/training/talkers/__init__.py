"""Training of the model that splits two voices."""
