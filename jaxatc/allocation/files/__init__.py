"""Users' JSON and tables to instances, with all the validation."""
