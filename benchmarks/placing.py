"""Places from the oblique pictures' own metadata, against those from camera poses solved by OpenSfM.

The solved rays are made by OpenCV, in the surface model's own projection, and share no code with `brief`.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pyproj
import rasterio

from emberwatch.brief.card import read_card
from emberwatch.brief.survey import FlightSite


def solved_places(folder, name):
    """Visible cells of the surface model: their shares of the picture, longitudes and latitudes."""
    (solved,) = json.loads((folder / "reconstruction.json").read_text())
    (lens,), shot, origin = solved["cameras"].values(), solved["shots"][name], solved["reference_lla"]
    with rasterio.open(folder / "dsm.tif") as file:
        heights, grid, to_map = (
            file.read(1),
            file.transform,
            pyproj.Transformer.from_crs(4326, file.crs, always_xy=True),
        )
    offset = np.array([*to_map.transform(origin["longitude"], origin["latitude"]), 0])
    rows, columns = (axis[::7] for axis in np.nonzero(np.isfinite(heights)))
    points = np.column_stack([*rasterio.transform.xy(grid, rows, columns), heights[rows, columns]])
    rotation, shift, size = (
        cv2.Rodrigues(np.array(shot["rotation"]))[0],
        shot["translation"],
        (lens["width"], lens["height"]),
    )
    local = (points - offset) @ rotation.T + shift
    matrix = np.array([[lens["focal_x"], 0, lens["c_x"]], [0, lens["focal_y"], lens["c_y"]], [0, 0, 1]])
    distortion = np.array([lens[key] for key in ("k1", "k2", "p1", "p2", "k3")])
    shares = cv2.projectPoints(local, np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0] * max(size) / size + 0.5
    inside = (np.hypot(*local.T[:2]) < 1.25 * local[:, 2]) & ((shares > 0) & (shares < 1)).all(axis=1)
    sight = points[:, None] + np.linspace(0.015, 0.6, 200)[:, None] * (offset - rotation.T @ shift - points)[:, None]
    across, down = np.moveaxis((sight[..., :2] - (grid.c, grid.f)) / (grid.a, grid.e), 2, 0).astype(int)
    hidden = (heights[down.clip(0, len(heights) - 1), across.clip(0, heights.shape[1] - 1)] > sight[..., 2]).any(axis=1)
    visible = np.flatnonzero(inside & ~hidden)
    # One point for each cell of a 36 × 24 grid, so that the picture is sampled evenly, and not the ground.
    visible = np.random.default_rng(0).permutation(visible)
    kept = visible[np.unique((shares[visible] * (36, 24)).astype(int), axis=0, return_index=True)[1]]
    return shares[kept], *to_map.transform(*points[kept].T[:2], direction="INVERSE")


def errors_and_radii(folder, *, pinhole=False, terrain=True):
    recordings, _ = read_card(sorted(folder.glob("100*.tif")))
    site, found = FlightSite(recordings, folder / "dsm.tif" if terrain else None, None), []
    for recording in recordings:
        (pose,), (shares, longitudes, latitudes) = recording.poses, solved_places(folder, Path(recording.name).stem)
        pose = replace(pose, lens=replace(pose.lens, distortion=None)) if pinhole else pose
        places, radii = site.camera(recording, pose, recording.size_wh).place(shares)
        found.append([np.linalg.norm(places - site.frame.to_xy(latitudes, longitudes).T, axis=1), radii])
    return np.concatenate(found, axis=1)


if __name__ == "__main__":
    from harness import table

    rows = []
    for title, options in {
        "As shipped": {},
        "As a pinhole": {"pinhole": True},
        "No terrain": {"terrain": False},
    }.items():
        errors, radii = errors_and_radii(Path(sys.argv[1]) / "drone" / "oblique", **options)
        rows.append(
            (
                title,
                len(errors),
                f"{np.median(errors):.2f}",
                f"{np.median(radii):.2f}",
                f"{np.mean(errors <= radii):.1%}",
            )
        )
    table(("", "Points", "Median error, m", "Median radius, m", "Covered"), rows)
