"""Albedo and shade from a photo and LiDAR intensity."""
