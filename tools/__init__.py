"""Commands for developers. Run them from the checkout: `python -m tools.NAME`."""
