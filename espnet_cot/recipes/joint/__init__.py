"""The template joint1. Its stages have the numbers of their dialogue counterparts."""
