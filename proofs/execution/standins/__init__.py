"""What the code gets in place of floats, arrays and the libraries that need real ones."""
