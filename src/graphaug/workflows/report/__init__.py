"""A run explained in one HTML page, and advice on the labels."""
