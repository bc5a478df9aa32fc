"""What a base model, trained or not, hears, answers and says. See docs/base.md."""
