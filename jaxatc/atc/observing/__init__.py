"""What an aircraft sees: its neighbours and their features."""
