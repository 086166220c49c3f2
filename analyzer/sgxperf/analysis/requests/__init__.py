"""What one request costs, and what sets the slow ones apart."""
