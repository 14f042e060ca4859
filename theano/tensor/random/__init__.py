"""What the two families of random streams are built from."""
