"""The public functions. Each checks its arguments, opens the user's data and hands on."""
