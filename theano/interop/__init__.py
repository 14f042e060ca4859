"""Working with other systems."""
