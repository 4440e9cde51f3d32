"""The sizes at which a load or a refresh changes strategy.

They decide only how fast the work is, never its result. Read them as `thresholds.NAME` at the time of use, so that a
test can lower them and send a few rows down the paths that are meant for millions.
"""

# Up to this many rows are looked up one by one through an index, and in as few statements as possible.
# More are pre-aggregated, kept in temporary tables, and joined by hash.
SMALL_ROW_COUNT = 5000

# New groups are made by sorting, not by hashing, if a sample of the rows holds more than this many distinct groups.
SAMPLE_ROW_COUNT = 20_000
SORT_ABOVE_GROUP_COUNT = SAMPLE_ROW_COUNT // 3

# A large file is totalled in Polars by the columns that leave at most this share of its first rows.
# More totals would cost as much to copy as they save.
TOTALS_BELOW_SHARE = 1 / 3

# When the matches of up to this many join values change, the source is searched by a list of those values.
# So it is for the rows of up to this many days.
FEW_JOIN_VALUES = 32

# A file is copied in binary if it fills more than this many batches, since the gain comes from encoding one batch
# while Postgres takes another, and if its cells are shorter than this on average, since Postgres reads longer ones as
# text faster than they can be encoded.
BINARY_COPY_ABOVE_BATCHES = 1
BINARY_COPY_BELOW_CELL_BYTES = 16
