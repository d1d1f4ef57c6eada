"""Rigs as other tools write them: OpenCV, ROS, Kalibr and ZED."""
