"""Exact arithmetic for the calculator: lexer.py tokenizes an expression, and parser.py evaluates it."""
