"""The tracker: a particle MCMC that decides which sounds are one source."""
