"""From a photo of a sole to its outline, depth and print."""
