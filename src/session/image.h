/* Prepares a policy that names an image, or asks for root. */
#pragma once

#include "plan/request.h"

/* Opens the image, if there is one. */
bool prepare_image(Arena *arena, Prepared *prepared, Error *error);
/* `denial` is why "auto" has given namespaces up, or NULL. It returns false. */
bool refuse_image(const Policy *policy, const char *denial, Error *error);
