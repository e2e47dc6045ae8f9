/* A ".env" that is only a copy of its example holds no secret, and the project cannot run without it. */
#pragma once

#include "store/search.h"

/* Takes those out of the secrets that were found. Their bytes are only compared. */
void drop_copied_examples(SearchResult *search);
