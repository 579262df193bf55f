"""The constrained flow on a known warp, and its solver beside SciPy's. Needs no data."""

import time

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, spsolve
from skimage.data import astronaut

from edge.face.flow import constrained_flow, linearise, pin, synthesise
from edge.face.flow_solver import solve

TOLERANCE = 1e-5
FACE, HEAD = np.s_[80:175, 180:270], np.s_[60:190, 160:290]


def known_warp(seed, size=96, part=FACE):
    """Source, target, the true flow and 21 whole-pixel points. The source is relit, and both are noisy."""
    random = np.random.default_rng(seed)
    grey = cv2.cvtColor(astronaut()[part], cv2.COLOR_RGB2GRAY)
    target = cv2.resize(grey, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)

    def smooth(knots, channels):
        coarse = random.uniform(-1, 1, (knots, knots, channels)).astype(np.float32)
        return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)

    truth = smooth(4, 2) * size / 24
    source = synthesise(target, truth) * (0.8 + 0.2 * smooth(2, 1)) + 15 + 10 * smooth(2, 1)
    source, target = (
        (image + random.normal(0, 1, image.shape)).clip(0, 255).round().astype(np.uint8)
        for image in (source, target)
    )
    places = random.choice((size - 16) ** 2, 21, replace=False)
    return source, target, truth, np.column_stack(divmod(places, size - 16)) + 8


def first_system(seed, size=96):
    """The finest level's system with nothing known but the pins, and that start."""
    source, target, truth, points = known_warp(seed, size)
    start = np.zeros((size, size, 4))
    pinned = pin(start, points.astype(float), truth[points[:, 1], points[:, 0]].astype(float))
    return linearise(source.astype(np.float32), target.astype(np.float32), start, pinned), start


def as_sparse(system, start):
    """K, b and the free unknowns, such that K step = b: built from the energy, apart from the solver."""
    height, width = system.change.shape
    pixels = height * width
    data = sparse.csr_array((system.slope.ravel(), np.arange(4 * pixels), np.arange(pixels + 1) * 4))
    matrix = data.T @ data
    for weights, stride in ((system.right, 4), (system.down, 4 * width)):
        step = sparse.eye_array(4 * pixels, k=stride) - sparse.eye_array(4 * pixels)
        matrix = matrix + step.T @ sparse.diags_array(weights.ravel()) @ step
    wanted = -data.T @ system.change.ravel() - matrix @ start.ravel()
    free = np.flatnonzero(~(system.pinned[..., None] & (np.arange(4) < 2)))
    return matrix.tocsr()[free][:, free], wanted[free], free


def direct_solution(system, start):
    matrix, wanted, free = as_sparse(system, start)
    solution = start.copy()
    solution.ravel()[free] += spsolve(matrix.tocsc(), wanted)
    return solution


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def main():
    for name, part in (("a face's box", FACE), ("a head before a blank wall", HEAD)):
        errors, sizes, slack = [], [], 0.0
        for seed in range(10):
            source, target, truth, points = known_warp(seed, part=part)
            at = points[:, 1], points[:, 0]
            flow = constrained_flow(source, target, points, points + truth[at])
            errors.append(np.linalg.norm(flow - truth, axis=2).mean())
            sizes.append(np.linalg.norm(truth, axis=2).mean())
            slack = max(slack, np.abs(flow[at] - truth[at]).max())
        print(f"{name}, 96 px square, relit, 10 warps of {np.mean(sizes):.1f} px on average")
        print(f"  mean end-point error: {np.mean(errors):.3f} px (worst warp {max(errors):.3f})")
        print(f"  largest error at a constraint: {slack:g} px")

    system, start = first_system(0)
    matrix, wanted, free = as_sparse(system, start)
    solution = solve(system, start, TOLERANCE)
    gap = np.abs(solution - direct_solution(system, start))[..., :2].max()
    left = np.linalg.norm(wanted - matrix @ (solution - start).ravel()[free]) / np.linalg.norm(wanted)
    print(f"largest gap to a direct sparse solve: {gap:.1e} px, at a relative residual of {left:.1e}")
    ours = seconds(lambda: solve(system, start, TOLERANCE), 5)
    plain = seconds(lambda: cg(matrix, wanted, rtol=left), 1)
    print(f"to that: ours {1000 * ours:.0f} ms, plain cg {1000 * plain:.0f} ms, {plain / ours:.0f} times")
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    scaled = seconds(lambda: cg(matrix, wanted, rtol=left, M=jacobi), 1)
    print(f"cg with a diagonal preconditioner: {1000 * scaled:.0f} ms, {scaled / ours:.1f} times ours")


if __name__ == "__main__":
    main()
