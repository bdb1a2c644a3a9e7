#pragma once

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// Sends the request {method, url, headers: [LINE], body} and returns {status, headers: {name: value}, body}.
// If the status is 0, the body says why there was no answer. A redirect is not followed.
Json send_request(const Json& request);

// Returns the RS256 signature of the message. The private key must be in PEM format.
std::string sign(const std::string& key, std::string_view message);

}  // namespace hive
