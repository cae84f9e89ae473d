"""What is skewed about a user's own join, and what to do about it."""
