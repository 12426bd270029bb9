"""What the host does for any learner: seeding it, and storing it."""
