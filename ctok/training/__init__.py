"""Training: a recipe says how to find words, counting finds them, and a trainer makes tokens.

`api` has the entry points. This file imports nothing, so that `import ctok` can leave all of it
until it is first used.
"""
