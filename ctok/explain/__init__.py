"""Why a text splits as it does.

`gathering` asks the core and fills in the records of `decisions`. `rows` puts those into words
once, for `terminal` and `page` to lay out.
"""
