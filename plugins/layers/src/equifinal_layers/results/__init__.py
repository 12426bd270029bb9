"""What a finished search hands to the user."""
