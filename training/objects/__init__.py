"""The making of the general object network."""
