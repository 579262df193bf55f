"""Work on many files. Each package is one command's, and the modules beside them are what those share."""
