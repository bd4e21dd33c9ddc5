"""Asking an endpoint and waiting for each reply. `model.py` is the way in, and leads to `inquiry.py`."""
