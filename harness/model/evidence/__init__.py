"""The rules that tell the model's own answer from all else, live or in batches. None of them sends anything."""
