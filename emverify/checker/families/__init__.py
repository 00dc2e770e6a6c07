"""What the engine needs to know of each kind of code. A module here has a `FAMILY`."""
