"""Reading a table as people save it, whatever it holds."""
