"""A program that imports us keeps its stderr, its warnings and its modules."""

import subprocess
import sys

HOST = """
import os, sys, threading, warnings
import cv2, numba, numpy, onnxruntime, PIL.Image, scipy.linalg

filters, stderr = list(warnings.filters), os.fstat(2)
import edge, edge.capture.images

def build(number):
    edge.Pipeline().process(numpy.zeros((64, 64, 3), numpy.uint8))
    os.write(2, f"thread {number}\\n".encode())

threads = [threading.Thread(target=build, args=(number,)) for number in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert os.path.samestat(os.fstat(2), stderr)
assert not [entry for entry in warnings.filters if entry not in filters and "PIL" in repr(entry)]
assert numba.njit(lambda a: a @ a)(numpy.eye(2))[0, 0] == 1  # needs SciPy's BLAS
"""


def test_pipelines_in_four_threads_leave_the_host_as_it_was():
    done = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert sorted(done.stderr.splitlines()) == [f"thread {number}" for number in range(4)]
