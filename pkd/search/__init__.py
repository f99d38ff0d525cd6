"""Search: by words, by meaning where there is a model, and for likely duplicates."""
