"""Learning a 0/1 hypothesis online, from finite and infinite classes."""
