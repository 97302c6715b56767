"""The built-in tools. Each @tool function here is discovered; file order is their order in the prompt.

The name, parameters and docstring of a tool function are the description that the model reads.
"""
