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
  // This is set if the request came by a credential's route.
  const Credential* route = nullptr;
  // The proxy has a credential for this origin, so it must see every request on the connection.
  bool is_intercepted = false;
};

// On a route, the destination comes from `spec` alone, and the agent chooses only a path below the
// endpoint's own. Throws a Rejection if the request names nothing that we serve.
Target find_target(const RequestHead& head, const ProxySpec& spec);
// On a connection that was opened to `origin`, the request's Host field has no say.
Target target_at(const RequestHead& head, const Url& origin);

struct OutgoingRequest {
  RequestHead head;
  // If the client's body has been read and judged already, this is sent in its place.
  std::string body;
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

// Replaces a field with one that holds a credential.
void set_credential_field(OutgoingRequest& request, const std::string& name, const std::string& value);
// Asks for a response in which the request's secrets can be found, and removes the fields with which a server
// could be made to act on another method or path than we judged.
void protect_secrets(OutgoingRequest& request);
void replace_body(OutgoingRequest& request, std::string body);

// Makes the request one for the operator's proxy. `credential` may be empty.
void address_to_proxy(OutgoingRequest& request, const Url& url, const std::string& credential);

// Returns the trailers without the fields that may only be in a head.
HttpFields forwarded_trailers(HttpFields trailers);

}  // namespace hive
