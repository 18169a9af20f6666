"""Flown episodes as pages, pictures, tables and BlueSky commands."""
