"""The work that every template hands to jobs. These modules load torch."""
