"""python -m larva"""

from larva.cli import main

main()
