"""`edge evaluate`: the registration study of Allaert et al. 2018."""
