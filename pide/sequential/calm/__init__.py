"""Promises that allow for what a finite calm period leaves unknown."""
