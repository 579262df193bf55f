"""`edge identity enroll`, and `edge evaluate --task identity`: the study of Hsieh et al. 2009."""
