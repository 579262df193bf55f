"""`edge summarize`: a row for each video, take or trial."""
