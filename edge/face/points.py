"""Which of the 468 landmarks is what. Left and right are the image's, for a face seen from the front."""

COUNT = 468

# Closed outlines, each starting at its left corner and running along the top first.
LEFT_EYE = (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7)
RIGHT_EYE = (362, 398, 384, 385, 386, 387, 388, 466, 263, 249, 390, 373, 374, 380, 381, 382)
OUTER_LIPS = (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146)
INNER_LIPS = (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95)

# The face's edge, clockwise from the top of the forehead.
OVAL = (
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
)

# Outer end first.
LEFT_BROW = (70, 63, 105, 66, 107)
RIGHT_BROW = (300, 293, 334, 296, 336)
NOSE_TIP = 1
CHIN = 152

# Points that expressions hardly move: the nose's ridge, the eyes' corners, forehead, temples and ears.
RIGID = (
    *(168, 6, 197, 195, 5, 4, 122, 351, 196, 419, 3, 248),
    *(33, 133, 362, 263, 130, 359, 243, 463),
    *(10, 109, 338, 67, 297, 54, 284, 21, 251, 162, 389, 127, 356, 234, 454, 143, 372, 116, 345),
)
