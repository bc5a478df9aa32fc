"""The stages of the joint template, from the third on. They have the numbers of their dialogue counterparts."""
