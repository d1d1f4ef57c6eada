"""The stacks that we are compared with: the same models in their usual libraries, well configured.

Both find the face with facenet-pytorch's MTCNN, and embed it with its FaceNet, in torch. Both are spared the depth CNN.
This file imports nothing of stereoface's, so that it can be timed from cold: `reference.py RIG CHECKPOINT LEFT RIGHT`.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN, InceptionResnetV1

Embed = Callable[[np.ndarray, np.ndarray], np.ndarray]


def stack(rig_path: Path, checkpoint: Path, as_in_the_paper: bool = False) -> Embed:
    """Whole-frame 3-way SGBM or, as in the paper, SGBM from both sides, a WLS filter and the power law.

    The smallest face is 80 px and there are 112 disparities at 480p, and both grow with the frame.
    """
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    rig = json.loads(rig_path.read_bytes())
    size_px, scale = rig["first"]["size_px"], rig["first"]["size_px"][1] / 480
    mtcnn, facenet = MTCNN(min_face_size=round(80 * scale)), InceptionResnetV1().eval()
    facenet.load_state_dict(torch.load(checkpoint), strict=False)
    maps = _rectifying_maps(rig, size_px)
    lowest, disparities = round(32 * scale), 16 * round(7 * scale)
    matcher = cv2.StereoSGBM.create(lowest, disparities, 5, P1=200, P2=800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    if as_in_the_paper:
        mirror, wls = cv2.ximgproc.createRightMatcher(matcher), cv2.ximgproc.createDisparityWLSFilter(matcher)
        power_law = (255 * np.linspace(0, 1, 256) ** 7).astype(np.uint8)

    def embed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        greys = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (first, second))
        left, right = (cv2.remap(grey, *each, cv2.INTER_LINEAR) for grey, each in zip(greys, maps, strict=True))
        disparity = matcher.compute(left, right)
        if as_in_the_paper:
            smooth = wls.filter(disparity, left, disparity_map_right=mirror.compute(right, left))
            cv2.LUT(cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), power_law)
        with torch.inference_mode():
            return facenet(mtcnn(cv2.cvtColor(first, cv2.COLOR_BGR2RGB))[None])[0].numpy()

    return embed


def _rectifying_maps(rig: dict, size_px: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
    lenses = []
    for camera in (rig["first"], rig["second"]):
        (fx, fy), (cx, cy) = camera["focal_px"], camera["centre_px"]
        lenses.append((np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(camera["distortion"])))
    pose = cv2.Rodrigues(np.array(rig["rotation_rad"]))[0], np.array(rig["translation_mm"])[:, None]
    rectified = cv2.stereoRectify(*lenses[0], *lenses[1], size_px, *pose)
    return [
        cv2.initUndistortRectifyMap(*lens, rotation, projection, size_px, cv2.CV_16SC2)
        for lens, rotation, projection in zip(lenses, rectified[:2], rectified[2:4], strict=True)
    ]


if __name__ == "__main__":
    stack(Path(sys.argv[1]), Path(sys.argv[2]))(cv2.imread(sys.argv[3]), cv2.imread(sys.argv[4]))
