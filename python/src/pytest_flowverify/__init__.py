"""The parts of `pytest --flowverify` that are loaded even where they may not be needed.

Every run of pytest loads `options`, and every process that a test starts loads `imports`. So these import neither
`flowverify` nor NumPy until there is work for them.
"""
