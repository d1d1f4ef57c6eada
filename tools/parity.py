"""Check our graphs and detector against facenet-pytorch: `make parity [IMAGES='FOLDER ...']`.

With no folders it uses the rendered sample. The exit status is 1 if a figure is below its limit.
"""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN, InceptionResnetV1
from torchvision.ops import box_iou

from stereoface.capture.images import find_images, read_image
from stereoface.cli.demo import SAMPLE
from stereoface.inference import Network
from stereoface.recognition.build import INT8_FOLDER, MIN_INT8_COSINE
from stereoface.recognition.checkpoints import DEFAULT_FACENET, FACENETS, models_folder
from stereoface.recognition.embedder import Embedder, aligned_crop, input_from_crop
from stereoface.recognition.facenet_graph import float_graph, int8_graph
from stereoface.recognition.models import load_detector
from stereoface.recognition.torchfile import read_checkpoint

MIN_FLOAT_COSINE, MIN_BOX_IOU = 0.9999, 0.7


def cosines(graph: bytes, reference: torch.nn.Module, crops: list[np.ndarray]) -> list[float]:
    embedder = Embedder(Network(graph, threads=0), "")
    return [embedder.embed_crop(crop) @ reference(torch.from_numpy(input_from_crop(crop)))[0].numpy() for crop in crops]


def random_network(crops: list[np.ndarray]) -> torch.nn.Module:
    """Random weights and batch norm, with statistics that keep the signal alive to the last layer."""
    torch.manual_seed(0)
    network = InceptionResnetV1()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.uniform_(0.5, 1.5)
            layer.bias.normal_(0, 0.2)
    network.train()(torch.cat([torch.from_numpy(input_from_crop(crop)) for crop in crops]))
    return network.eval()


def main(folders: list[str]) -> bool:
    torch.set_grad_enabled(False)
    detector, mtcnn = load_detector(), MTCNN(min_face_size=80)
    crops, overlaps = [], []
    for path in (path for folder in folders for path in find_images(folder)):
        image = read_image(path)
        faces, (boxes, _) = detector.detect(image, 80), mtcnn.detect(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        if faces and boxes is not None:
            crops.append(aligned_crop(image, faces[0]))
            overlaps.append(box_iou(torch.tensor(faces[0].box_px[None]), torch.tensor(boxes[:1].astype(float))).item())
        elif faces or boxes is not None:
            overlaps.append(0.0)

    checkpoint = models_folder() / FACENETS[DEFAULT_FACENET].file_name
    trained, weights = InceptionResnetV1().eval(), read_checkpoint(checkpoint)
    trained.load_state_dict(torch.load(checkpoint), strict=False)
    ranges = json.loads((INT8_FOLDER / f"{DEFAULT_FACENET}.json").read_bytes())
    int8 = {bits: cosines(int8_graph(weights, ranges, bits), trained, crops) for bits in (8, 7)}
    bits = 8 if min(int8[8]) >= MIN_INT8_COSINE else 7
    untrained = random_network(crops[:16])
    with tempfile.NamedTemporaryFile() as file:
        torch.save(untrained.state_dict(), file.name, _use_new_zipfile_serialization=False)
        untrained_graph = float_graph(read_checkpoint(Path(file.name)))
    checks = (
        ("Largest face's box, IoU", overlaps, MIN_BOX_IOU),
        ("Float embedding, cosine", cosines(float_graph(weights), trained, crops), MIN_FLOAT_COSINE),
        (f"Int8 embedding with {bits}-bit weights, cosine", int8[bits], MIN_INT8_COSINE),
        ("Random weights and batch norm, cosine", cosines(untrained_graph, untrained, crops[:16]), MIN_FLOAT_COSINE),
    )
    for name, values, limit in checks:
        print(f"{name:44} least {min(values):.6f}  median {np.median(values):.6f}  of {len(values)}  (limit {limit})")
    return all(min(values) >= limit for _, values, limit in checks)


if __name__ == "__main__":
    sample = [str(SAMPLE / name / "left") for name in ("enrol", "member", "print", "screen", "stranger")]
    sys.exit(0 if main(sys.argv[1:] or sample) else 1)
