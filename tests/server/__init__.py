"""`damda serve`, as applications use it."""
