"""The work that the stages hand to jobs. Only these modules load torch."""
