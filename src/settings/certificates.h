/* The certificate authorities that the caller trusts. Only certificates are copied, never a key beside them. */
#pragma once

#include "settings/reader.h"

/*
 * `value` names a file of certificates or a folder of them. Returns where the jail has those, or NULL if there are
 * none. A word such as "false" comes back as it is. `is_planted` is as for find_shown_file.
 */
const char *carry_certificates(Reader *reader, const char *value, bool is_planted);
void carry_certificate_variables(Reader *reader);
