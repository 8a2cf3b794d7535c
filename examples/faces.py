"""Recognise faces from raw pixels, beside a support vector machine and nearest neighbours.

Usage: python faces.py [FILE.npz ...]

A file holds an image per row of X, and the people in y. Without one, the Olivetti faces (AT&T Laboratories
Cambridge) and Labeled Faces in the Wild (Huang, Ramesh, Berg and Learned-Miller, 2007) are fetched.
"""

import sys
import time

import numpy as np
from sklearn.datasets import fetch_lfw_people, fetch_olivetti_faces
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fastlogreg import LogisticRegression

sets = {path: (np.load(path)["X"], np.load(path)["y"]) for path in sys.argv[1:]} or {
    "Olivetti": fetch_olivetti_faces(return_X_y=True),
    "LFW": fetch_lfw_people(min_faces_per_person=70, resize=0.4, return_X_y=True),
}
for name, (X, y) in sets.items():
    X_train, X_test, y_train, y_test = train_test_split(X / X.max(), y, stratify=y, random_state=0)
    print(name)
    for model in (LogisticRegression(), SVC(C=10), KNeighborsClassifier(1)):
        start = time.perf_counter()
        accuracy = model.fit(X_train, y_train).score(X_test, y_test)
        print(f"  {type(model).__name__:22} accuracy {accuracy:.1%} in {time.perf_counter() - start:.2f} s")
