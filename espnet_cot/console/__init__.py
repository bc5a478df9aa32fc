"""What the user is told: errors, logs and progress."""
