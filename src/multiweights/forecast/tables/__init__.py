"""From a user's dataframe to rows, and back."""
