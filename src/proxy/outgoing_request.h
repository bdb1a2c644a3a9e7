#pragma once

#include <string>

#include "net/http_parser.h"
#include "net/url.h"
#include "plan/proxy_spec.h"

// Turns the agent's request into the one that the server gets. Nothing here does I/O.
namespace hive {

// Where a request is going.
struct Target {
  Url url;
  const KeyRoute* route = nullptr;  // This is set if the request is for a model's endpoint.
};

// For a model's endpoint, the destination comes from `spec` alone, and the agent chooses only a path below
// the endpoint's own. Throws a Rejection if the request names nothing that we serve.
Target find_target(const RequestHead& head, const ProxySpec& spec);

struct OutgoingRequest {
  RequestHead head;
  bool asks_for_upgrade = false;
  // Whether the connection to the server may carry another request after this one.
  bool keeps_alive = true;
  // These are blanked out of the response.
  Strings secrets;
  // Whether a compressed response must be refused, because a secret in it could not be found.
  bool needs_readable_response = false;
};

// Writes the target, Host and the framing fields anew, so that the server reads the request as we did.
OutgoingRequest prepare_request(const HttpRequest& request, const Target& target);

// Adds the route's credentials, and asks for a response in which they can be found. The caller must have
// authorised the target, and must send the request nowhere else.
void add_credential(OutgoingRequest& request, const Target& target);

// Exchanges placeholders for keys, in the fields that carry credentials and nowhere else.
void insert_keys(RequestHead& head, const StringMap& keys);

// Makes the request one for the operator's proxy. `credential` may be empty.
void address_to_proxy(OutgoingRequest& request, const Url& url, const std::string& credential);

// Returns the trailers without the fields that may only be in a head.
HttpFields forwarded_trailers(HttpFields trailers);

}  // namespace hive
