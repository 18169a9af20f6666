"""Users' ADS-B tables and BlueSky files to scenarios, with all the validation."""
