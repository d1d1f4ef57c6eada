"""Liveness without calibration (Di Martino et al., "Liveness Detection Using Implicit 3D Features")."""
