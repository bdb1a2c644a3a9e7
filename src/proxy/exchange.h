#pragma once

#include <optional>

#include "net/http_parser.h"
#include "proxy/dialer.h"
#include "proxy/outgoing_request.h"
#include "proxy/stream.h"

namespace hive {

// The server closed the connection without sending a byte, while the client was still waiting. It may or may
// not have acted on the request.
class Unanswered : public Rejection {
 public:
  Unanswered() : Rejection(502, "the server closed the connection without an answer; try again") {}
};

// What may be done with the two connections after an exchange.
struct ExchangeResult {
  enum class Client {
    keep,     // It may send another request.
    close,    // It has the whole response, or can tell from the framing that it has not.
    reset,    // Only a reset can tell it that the response is incomplete.
    upgrade,  // Both connections now speak another protocol.
  };
  Client client = Client::reset;
  // This is set if the server's connection may be reused, and says for how long.
  std::optional<Duration> server_lifetime;
  // This is the status that the server gave, or zero if none reached the client.
  int status = 0;
};

// Sends one request and passes its response back, redacted. Both bodies are streamed, and at the same time,
// so that `100 Continue` and early responses get through. Whatever the client sends after the request stays
// in its input.
//
// It throws a Rejection only while the client has not been sent a response, so the caller can still send one.
ExchangeResult exchange_messages(Stream& client, HttpRequest& request, Connection& server,
                                 const OutgoingRequest& outgoing);

}  // namespace hive
