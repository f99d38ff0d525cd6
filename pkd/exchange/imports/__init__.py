"""Fitting a source's drafts into a project: the first time, and every time after."""
