"""What this plugin offers, by import path."""
