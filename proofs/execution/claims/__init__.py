"""What each kind of function must return, and at which shapes that is proved."""
