"""Stored runs in, findings out."""
