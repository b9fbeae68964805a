"""The detector that learns from clicks (Dou et al., 2021), which `coloc` and `stain` share.

Only `networks`, `crops`, `losses`, `training` and `inference` import torch, and they are loaded
when a network is first needed.
"""
