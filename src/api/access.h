#pragma once

#include <optional>
#include <string>

#include "api/settings.h"
#include "net/http.h"

// Decides whom a request is for, and whether it may be served. None of this does any I/O.
namespace hive {

// Returns what stands before the site domain in the request's Host, or nothing if it is not for a site.
std::optional<std::string> site_name(const RequestHead& head, const ServerSettings& settings);

// Throws unless the request names this server, and comes either from no web page or from the console.
void check_host_and_origin(const RequestHead& head, const ServerSettings& settings);

// Compares in a time that does not tell where the two differ. Nothing equals an empty secret.
bool is_same_secret(std::string_view given, std::string_view secret);

bool has_server_token(const RequestHead& head, const ServerSettings& settings);

}  // namespace hive
