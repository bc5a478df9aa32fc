"""How speech codes enter the backbone and leave it. `catalog` names the kinds."""
