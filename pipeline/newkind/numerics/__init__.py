"""Arithmetic that learning and discovery share. Arrays in, arrays out."""
