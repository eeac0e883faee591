"""`python -m emberwatch`."""

from emberwatch.cli.main import main

main()
