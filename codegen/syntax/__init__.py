"""Reads spec text into a tree, and finds what its top-level names mean.

`parse` runs Lark on grammar/opfit.lark, and `transform` builds the frozen nodes of
`model`, each with its place in the file. After a syntax error, the other declarations
are still read. `resolve` gathers a folder's declarations in a Namespace, which falls
back on the bundled specs (`library`) and knows each target's limits. Nothing here checks
a type.
"""
