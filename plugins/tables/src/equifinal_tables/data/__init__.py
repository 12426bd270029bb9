"""From the tables that a study names to the dataset that its models need."""
