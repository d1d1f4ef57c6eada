"""FaceNet (Schroff et al. 2015): a face to 512 numbers, compared by their cosine."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.inference import Network
from stereoface.recognition.face import Face, similarity_from_points

CROP_PX = 160
_ENLARGING = cv2.INTER_CUBIC  # linear blurs a small face, and moves its embedding twice as far
# Where ArcFace puts the five landmarks in a 112 px crop. The thresholds hold for this crop only.
_TEMPLATE_PX = (CROP_PX / 112) * np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


@dataclass(frozen=True)
class Embedder:
    """`model_id` names the weights and the crop: embeddings with different ids cannot be compared."""

    network: Network
    model_id: str

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray:
        """The (512,) unit embedding of a face in a BGR image."""
        return self.embed_crop(aligned_crop(image, face))

    def embed_crop(self, crop: np.ndarray) -> np.ndarray:
        embedding = self.network(input_from_crop(crop))[0][0]
        return embedding / np.linalg.norm(embedding)


def aligned_crop(image: np.ndarray, face: Face) -> np.ndarray:
    """The (160, 160, 3) face, upright and in the template's place."""
    crop_from_image = similarity_from_points(face.landmarks_px, _TEMPLATE_PX)
    # Warp a large face to a multiple of the size and average down, so that it does not alias.
    factor = int(np.clip(round(1 / np.hypot(*crop_from_image[0, :2])), 1, 4))
    large_from_image = crop_from_image * factor + [0, 0, (factor - 1) / 2]
    sampling = _ENLARGING if factor == 1 else cv2.INTER_LINEAR
    large = cv2.warpAffine(image, large_from_image, (CROP_PX * factor,) * 2, flags=sampling)
    return cv2.resize(large, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)


def input_from_crop(crop: np.ndarray) -> np.ndarray:
    """An aligned BGR crop of any size as the network's (1, 3, 160, 160) input."""
    sized = cv2.resize(crop, (CROP_PX, CROP_PX), interpolation=_ENLARGING)
    return cv2.dnn.blobFromImage(sized, 1 / 128, mean=(127.5,) * 3, swapRB=True)
