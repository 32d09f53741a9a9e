"""`python -m pertoken` is the pertoken command."""

from pertoken._command import main

main()
