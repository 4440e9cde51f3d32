"""Where things are kept: settings, Postgres, the data folders, the file tracker and the clock."""
