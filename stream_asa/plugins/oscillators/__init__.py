"""A two-layer network of relaxation oscillators, after Pichevar and Rouat (2003)."""
