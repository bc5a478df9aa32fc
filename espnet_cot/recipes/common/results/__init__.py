"""From scores to tables, pages and packs."""
