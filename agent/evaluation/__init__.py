"""Evaluation: run strategies over a dataset, score the answers, and compare the scores."""
