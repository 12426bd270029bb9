"""The names of the files that a fit writes."""

RECORD, SUMMARY, LEARNER = "fit.json", "summary.txt", "learner.json"
FIGURE, FITTED, PREDICTIONS = "figure.png", "fitted.csv", "predictions.csv"
