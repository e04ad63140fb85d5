"""What generated validators are built on. It needs only the standard library."""
