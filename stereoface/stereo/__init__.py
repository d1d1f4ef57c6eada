"""The depth of one face, from a Rig and a StereoFrame."""
