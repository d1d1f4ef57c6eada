"""Face detection and tracking, FaceNet, and the gallery of enrolled people."""
