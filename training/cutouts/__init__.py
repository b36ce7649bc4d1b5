"""The networks behind `cut_out`, and the cases that they learn from."""
