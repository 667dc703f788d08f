"""Drawing and page layout. It takes plain arrays and knows nothing of the jobs."""
