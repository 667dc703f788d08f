"""What a combination reports: scores, regret, words, plots and the page."""
