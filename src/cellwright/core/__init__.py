"""The shape that all methods share: images, annotations, settings, stages, results, recipes."""
