"""Corrupt some labels of the breast cancer data, and let capped boosting find them."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import multiweights as mw

X, y = load_breast_cancer(return_X_y=True)
wrong = np.random.default_rng(0).choice(len(y), 50, replace=False)
y[wrong] = 1 - y[wrong]

model = mw.BoostClassifier(weight_cap="auto").fit(X, y)
suspects = model.suspect_rows(X, y, n_rows=50)
n_found = np.isin(suspects, wrong).sum()
print(f"Weight cap {model.weight_cap_}: {n_found} of the 50 suspects are the corrupted rows.")
