"""What is worked out after every study, and stored with its result."""
