"""The public calls that plan one site."""
