"""Corrections: a file's rejected rows, downloaded, edited in a spreadsheet and sent again."""
