"""One reader for each kind of workbook. Each hands over `Sheet`s, and leaves what they mean to `grids`."""
