"""Multilinear models of arrays of any order. A factor is (components, the length of its mode)."""
