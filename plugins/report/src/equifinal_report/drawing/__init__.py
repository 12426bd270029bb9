"""What every figure shares: its look, its axes, and its way into a page."""
