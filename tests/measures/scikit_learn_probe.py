"""Prints scikit-learn's accuracy on two files whose last column is the label."""

import numpy as np
from sklearn.linear_model import LogisticRegression

train, test = np.load("train.npy").astype(float), np.load("test.npy").astype(float)
fitted = LogisticRegression(max_iter=5000, tol=1e-7).fit(train[:, :-1], train[:, -1])
print(100 * fitted.score(test[:, :-1], test[:, -1]))
