"""The forms that a matrix of payoffs can take, behind one interface."""
