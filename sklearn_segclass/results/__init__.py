"""What the front ends write: legends, tables, maps and stamps, for whole folders."""
