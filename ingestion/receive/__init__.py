"""The ways in: uploads, JSON requests and the inbox folder."""
