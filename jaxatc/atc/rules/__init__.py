"""How aircraft enter, are cleared, move and lose separation."""
