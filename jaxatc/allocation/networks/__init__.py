"""The pointer network and the Legacy GAT."""
