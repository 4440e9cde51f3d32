"""Spec documents, read into one typed model: fields, rules, versions, datasets and pipelines."""
