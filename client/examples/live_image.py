"""Four processes feed one grid with a radio telescope's visibilities, while a fifth makes images.

cxd -- python3 live_image.py
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, wait

import numpy as np

import cxclient

SIDE, FEEDERS, BURSTS, SAMPLES = 128, 4, 25, 2000
SOURCES = {(-30, 12): 1.0, (5, 40): 0.6, (22, -17): 0.3}  # brightness by pixel from the middle


def feed(name: str, seed: int) -> None:
    rng = np.random.default_rng(seed)
    with cxclient.connect() as cx:
        for _ in range(BURSTS):
            baselines = rng.uniform(-np.pi, np.pi, (SAMPLES, 2))
            sky = np.exp(-1j * baselines @ np.transpose(list(SOURCES))) @ list(SOURCES.values())
            noisy = sky + rng.normal(size=SAMPLES)
            cxclient.nufft_spread(cx[name], baselines, noisy / (FEEDERS * BURSTS * SAMPLES))


def main() -> None:
    name = f"sky{os.getpid()}"
    spawning = multiprocessing.get_context("spawn")
    with cxclient.connect() as cx, ProcessPoolExecutor(FEEDERS, spawning) as pool:
        grid = cx.alloc(name, (2 * SIDE, 2 * SIDE), np.complex64)
        try:
            feeders = [pool.submit(feed, name, seed) for seed in range(FEEDERS)]
            while True:
                is_whole = not wait(feeders, timeout=0.1).not_done
                image = np.asarray(cxclient.nufft_finish(grid, (SIDE, SIDE), eps=1e-6).real)
                print(f"the peak so far: {image.max():.2f}")
                if is_whole:
                    break
            for feeder in feeders:
                feeder.result()
        finally:
            cx.free(name)
    for row, column in np.argwhere(image > 0.1):
        print(f"a source at ({row - SIDE // 2}, {column - SIDE // 2}): {image[row, column]:.1f}")


if __name__ == "__main__":
    main()
