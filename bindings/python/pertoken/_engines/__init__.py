"""Following engines that know nothing of pertoken.

The probe loads this folder under another package's name, so its imports are relative.
"""
