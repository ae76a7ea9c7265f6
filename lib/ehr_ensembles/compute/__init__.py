"""The cache and the one parallel map."""
