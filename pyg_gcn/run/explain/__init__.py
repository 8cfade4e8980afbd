"""What is behind one prediction."""
