"""Specs: parsing their documents, storing their versions, and validating records against them."""
