"""What every method offers, and the one loop that refines any of them."""
