"""Feeds a saved model's features into scikit-learn. It needs PyTorch, but not bndbm.

python scikit_learn_features.py MODEL.pt IMAGES.npy LABELS.npy
"""

import sys

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

path, images, labels = sys.argv[1], np.load(sys.argv[2]), np.load(sys.argv[3]).ravel()
if images.dtype == np.uint8 and images.max() > 1:
    images = images / 255

model = torch.jit.load(path)
with torch.no_grad():
    features = model(torch.from_numpy(images)).numpy()

scores = cross_val_score(LogisticRegression(max_iter=1000), features, labels)
print(f"{100 * scores.mean():.1f}% correct from {features.shape[1]} features")
