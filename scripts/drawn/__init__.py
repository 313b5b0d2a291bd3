"""Labelled pictures of fictional documents, for measuring extraction."""

from .sets import write_sets

__all__ = ["write_sets"]
