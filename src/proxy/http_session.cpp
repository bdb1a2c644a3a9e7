#include "proxy/http_session.h"

namespace hive {
namespace {

// Clients drop an idle connection much sooner, so none of their requests meets us closing it.
constexpr std::chrono::minutes idle_client_timeout{10};
constexpr std::chrono::seconds linger_silence{1};
constexpr std::chrono::seconds linger_timeout{30};
constexpr size_t max_own_connections = 4;

// Closing with input unread would reset the connection, and the client could lose the response. So the rest
// of an upload is read and dropped for as long as it keeps coming.
void close_gently(Stream& client) {
  client.end_output();
  try {
    const Deadline last = deadline_after(linger_timeout);
    while (!has_passed(last) && client.try_receive(deadline_after(linger_silence))) client.input().clear();
  } catch (const Rejection&) {
    // The client is silent or gone, so nothing more will arrive.
  }
}

}  // namespace

void turn_away(Stream& client, const Rejection& rejection) {
  client.send(rejection_response(rejection), deadline_after(head_timeout));
  close_gently(client);
}

HttpSession::HttpSession(Stream& client, const Outlet& outlet)
    : client_(client), outlet_(outlet), own_connections_(max_own_connections) {}

std::optional<RequestHead> HttpSession::serve(const Handlers& handlers, Deadline deadline) {
  for (;; deadline = deadline_after(head_timeout)) {
    HttpRequest request = read_request(deadline);
    if (request.head.method == "CONNECT") return request.head;
    Call call(client_, request, handlers.find_target(request.head), outlet_, own_connections_);
    handlers.answer(call);
    const ExchangeResult::Client next = call.next_step();
    if (next == ExchangeResult::Client::keep && await_next_request()) continue;
    own_connections_.clear();
    if (next == ExchangeResult::Client::close) close_gently(client_);
    if (next == ExchangeResult::Client::reset) client_.reset_on_close();
    return std::nullopt;
  }
}

bool HttpSession::await_next_request() {
  std::string& input = client_.input();
  try {
    for (const Deadline deadline = deadline_after(idle_client_timeout);;) {
      // Some clients send an empty line after a body.
      input.erase(0, input.find_first_not_of("\r\n"));
      if (!input.empty()) return true;
      input.shrink_to_fit();
      if (!client_.try_receive(deadline)) return false;
    }
  } catch (const Rejection&) {
    // An error response here would be taken for the answer to the client's next request.
    return false;
  }
}

HttpRequest HttpSession::read_request(Deadline deadline) {
  for (;; client_.receive(deadline)) {
    if (auto request = take_request(client_.input())) return std::move(*request);
  }
}

}  // namespace hive
