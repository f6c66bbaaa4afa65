"""Makes `python -m ctok` the `ctok` command."""

from ctok.cli import main

if __name__ == "__main__":
    main(prog_name="ctok")
