"""Creating and altering the tables of specs."""
