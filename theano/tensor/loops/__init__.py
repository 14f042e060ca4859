"""Generated loops: their description, the C written from it, and the ops that run them."""
