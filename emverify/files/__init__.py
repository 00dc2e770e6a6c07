"""The file formats: lines of text, corpora, models and training traces."""
