#pragma once

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// {method, url, headers: [LINE], body} gives {status, headers: {name: value}, body}. With status 0, the body
// says why there was no answer. A redirect is not followed.
Json send_request(const Json& request);

// RS256, with a private key in PEM.
std::string sign(const std::string& key, std::string_view message);

}  // namespace hive
