"""Whole jobs: teaching, analysing, the Python verbs, output folders and their report."""
