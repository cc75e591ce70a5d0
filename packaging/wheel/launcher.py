#!python
"""Runs the program of this name in the package cxclient, which it does not import."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("cxclient")
assert package
assert package.origin
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, which a program would inherit
    signal.signal(ignored, signal.SIG_DFL)
name = os.path.basename(__file__)
os.execv(os.path.join(os.path.dirname(package.origin), "bin", name), [name, *sys.argv[1:]])
