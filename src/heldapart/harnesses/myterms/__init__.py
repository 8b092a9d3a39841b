"""The best IEEE 7012 agreement and spell constellation for a site.

The folder is a harness for a sample shop; `heldapart myterms new` writes one for your own site.
"""
