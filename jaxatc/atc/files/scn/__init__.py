"""BlueSky scenario files. `reader.read_scn` reads one, and `commands.Radio` writes its commands."""
