"""The real solutions of polynomial equations, exactly."""
