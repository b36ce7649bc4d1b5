"""Labelling regions, and the classifiers of their features."""
