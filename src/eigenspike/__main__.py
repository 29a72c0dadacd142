"""`python -m eigenspike`."""

from eigenspike.cli import main

if __name__ == "__main__":
    main()
