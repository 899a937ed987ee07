"""The MULTISENSOR protocol written directly with scikit-learn."""

import numpy as np
from sklearn.metrics import accuracy_score, average_precision_score, f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC


def published_protocol(features, labels, video_of, video_folds, costs):
    """The means over concepts and folds of accuracy, F1 and AP on videos."""
    rows = []
    for truth, folds in zip(labels.T, video_folds.T, strict=True):
        for fold in np.unique(folds):
            tested = folds[video_of] == fold
            search = GridSearchCV(SVC(class_weight="balanced"), {"C": costs}, cv=3, scoring="f1")
            margins = search.fit(features[~tested], truth[~tested]).decision_function(features[tested])
            videos = [video_of[tested] == video for video in np.flatnonzero(folds == fold)]
            scores, positive = (
                np.array([v[video].max() for video in videos]) for v in (margins, truth[tested])
            )
            rows.append(
                [
                    accuracy_score(positive, scores >= 0),
                    f1_score(positive, scores >= 0),
                    average_precision_score(positive, scores),
                ]
            )
    return dict(zip(("test/accuracy", "test/F1", "test/mAP"), np.mean(rows, axis=0), strict=True))
