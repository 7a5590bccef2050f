"""Would these tests notice if the code were wrong?"""

__version__ = "0.1.0"
