"""What an operator sees from outside: logs, metrics and alerts. None of them holds a token or a row."""
