"""Users' files to and from scenarios. Plain NumPy, and all the validation."""
