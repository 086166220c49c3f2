"""What calls cost besides their duration: the bytes that they marshal, and time off the CPU."""
