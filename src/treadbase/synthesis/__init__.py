"""Made-up soles, photos and marks, with the truth that real ones lack."""
