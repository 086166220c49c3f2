"""What commands share besides flags."""
