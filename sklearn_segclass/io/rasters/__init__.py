"""Images: their samples, and what their files say of them."""
