#include "proxy/exchange.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "proxy/redactor.h"
#include "proxy/relay.h"

namespace hive {
namespace {

constexpr int switching_protocols = 101;
// A firewall may forget an idle connection without telling either side, so none is kept for long.
constexpr std::chrono::seconds max_idle_time{60};

// A server that announces its own time-out is left a second early, so that no request meets it closing.
Duration idle_time_for(const ResponseHead& head) {
  for (const std::string_view item : field_items(head.fields, "keep-alive")) {
    if (!item.starts_with("timeout=")) continue;
    if (const auto seconds = whole_number<unsigned>(item.substr(item.find('=') + 1)))
      return std::min(max_idle_time, std::chrono::seconds(*seconds) - std::chrono::seconds(1));
  }
  return max_idle_time;
}

bool is_compressed(const ResponseHead& head) {
  return find_field(head.fields, "sec-websocket-extensions") ||
         std::ranges::any_of(field_items(head.fields, "content-encoding"),
                             [](const std::string& coding) { return coding != "identity"; });
}

void queue_content(std::string& output, std::string content, Framing framing) {
  if (framing == Framing::chunked) content = serialize_chunk(content);
  if (output.empty()) {
    output = std::move(content);
  } else {
    output += content;
  }
}

// Each direction holds one piece at most, and reads the next only when that has been written. So a slow
// receiver slows the sender down, and memory stays bounded.
class Exchange {
 public:
  Exchange(Stream& client, HttpRequest& request, Connection& server, const OutgoingRequest& outgoing)
      : client_(client),
        request_(request),
        server_(server),
        outgoing_(outgoing),
        redactor_(outgoing.secrets),
        to_server_(serialize_head(outgoing.head) + outgoing.body) {}

  ExchangeResult run() {
    try {
      take_request_body();
      pump();
      ExchangeResult ended = result();
      ended.status = response_->head.status;
      return ended;
    } catch (const Rejection&) {
      server_.stream.reset_on_close();
      if (!response_ && to_client_.empty()) throw;
      return {ExchangeResult::Client::reset};
    }
  }

 private:
  using Scratch = std::array<char, size_t{64} << 10>;

  void pump() {
    std::vector<pollfd> waits(3);
    while (!is_finished()) {
      // With no events asked for, the last entry reports only that the client has gone for good.
      waits = {{-1, 0, 0}, {-1, 0, 0}, {is_response_delivered() ? -1 : client_.fd(), 0, 0}};
      const bool uploaded = step_upload(waits[0]);
      if (step_download(waits[1]) || uploaded) continue;
      const bool is_half_closed = client_has_ended_ || is_response_read_;
      if (!wait_for_events(waits, is_half_closed ? deadline_after(half_closed_timeout) : std::nullopt))
        throw Rejection(504, "the server was too slow");
      if (waits[2].revents != 0) throw Rejection(400, "the client went away");
    }
  }

  [[nodiscard]] bool is_response_delivered() const { return is_response_read_ && to_client_.empty(); }

  [[nodiscard]] bool is_request_delivered() const {
    return request_.body.is_done() && to_server_.empty() && !server_stopped_reading_;
  }

  // A server that accepts a request early still gets the rest of it. One that refuses it does not.
  [[nodiscard]] bool is_finished() const {
    if (!is_response_delivered()) return false;
    return is_request_delivered() || client_has_ended_ || server_stopped_reading_ || is_response_cut_ ||
           response_->head.status >= 300;
  }

  // The two step functions return true if anything happened. Otherwise `wait` says what they wait for.
  bool step_upload(pollfd& wait) {
    if (!to_server_.empty()) return write_to_server(wait);
    if (client_has_ended_) return false;
    // After the request, the client is read only to notice that it leaves. Once it has sent more, that is
    // its next request, which has to wait.
    if (request_.body.is_done() && (is_response_read_ || !client_.input().empty())) return false;
    const auto size = client_.fill_input(*scratch_, wait);
    if (size == 0) {
      // We cannot tell a client that has left from one that only ended its output. The server is shown what
      // it would have seen without us, and most servers then stop working on the request.
      client_has_ended_ = true;
      server_.stream.end_output();
    }
    take_request_body();
    return size.has_value();
  }

  bool write_to_server(pollfd& wait) {
    try {
      const auto sent = server_.stream.write(to_server_, wait);
      server_.traffic.sent += sent.value_or(0);
      to_server_.erase(0, sent.value_or(0));
      return sent.has_value();
    } catch (const Rejection&) {
      // A server may answer and close before it has read everything, and its answer still counts.
      server_stopped_reading_ = true;
      to_server_.clear();
      return true;
    }
  }

  void take_request_body() {
    BodyParser& body = request_.body;
    if (body.is_done()) return;
    std::string content = body.take_content(client_.input());
    if (server_stopped_reading_) return;
    queue_content(to_server_, std::move(content), body.framing());
    if (body.framing() == Framing::chunked && body.is_done())
      to_server_ += serialize_last_chunk(forwarded_trailers(body.trailers()));
  }

  bool step_download(pollfd& wait) {
    if (to_client_.empty()) {
      if (is_response_read_ || !read_from_server(wait)) return false;
    } else {
      const auto sent = client_.write(to_client_, wait);
      if (!sent) return false;
      to_client_.erase(0, *sent);
    }
    // The client must see the end of the response even if its upload goes on.
    if (is_response_delivered() && !is_finished() && after_response_ == ExchangeResult::Client::close)
      client_.end_output();
    return true;
  }

  bool read_from_server(pollfd& wait) {
    try {
      const auto size = server_.stream.fill_input(*scratch_, wait);
      if (!size) return false;
      server_.traffic.received += *size;
      has_server_spoken_ = has_server_spoken_ || *size > 0;
      if (*size > 0) {
        take_response_heads();
      } else if (response_) {
        response_->body.end_input();
      } else {
        throw Rejection(502, "the server closed the connection before it had answered");
      }
      if (response_) take_response_body();
    } catch (const Rejection&) {
      if (!has_server_spoken_ && !client_has_ended_) throw Unanswered();
      if (!response_) throw;
      // The client gets what has come so far, apart from what the redactor still holds.
      is_response_read_ = is_response_cut_ = true;
    }
    return true;
  }

  void take_response_heads() {
    while (!response_) {
      auto response = take_response(server_.stream.input(), outgoing_.head.method);
      if (!response) return;
      const int status = response->head.status;
      if (status >= 200 || status == switching_protocols) {
        begin_response(std::move(*response));
      } else if (request_.head.version >= http_1_1) {
        queue_head(response->head, {});
      }
    }
  }

  void begin_response(HttpResponse response) {
    const ResponseHead& head = response.head;
    const bool is_upgrade = head.status == switching_protocols;
    if (is_upgrade && !outgoing_.asks_for_upgrade)
      throw Rejection(502, "the server switched to a protocol that was not asked for");
    if (outgoing_.needs_readable_response && redactor_.has_secrets() && is_compressed(head) &&
        (is_upgrade || !response.body.is_done())) {
      throw Rejection(502,
                      "the endpoint compressed its answer though it was asked not to, so the key cannot be "
                      "blanked out of it; turn that off, or pass the key in with --env");
    }
    client_framing_ = response.body.framing();
    if (client_framing_ == Framing::chunked && request_.head.version < http_1_1)
      client_framing_ = Framing::until_close;

    // If the response comes before the whole request, we cannot know whether the client will send the rest.
    const bool keeps_client =
        request_.keeps_alive && request_.body.is_done() && client_framing_ != Framing::until_close;
    after_response_ = keeps_client ? ExchangeResult::Client::keep : ExchangeResult::Client::close;
    if (is_upgrade) after_response_ = ExchangeResult::Client::upgrade;
    // A server that answers early, or refuses a request, may leave the body unread. It would then join that
    // body to the next request, credential and all.
    const bool may_leave_body =
        !is_request_delivered() || (request_.body.framing() != Framing::no_body && head.status >= 300);
    keeps_server_ = outgoing_.keeps_alive && response.keeps_alive && !may_leave_body;
    queue_head(head, connection_fields(response));
    response_ = std::move(response);
  }

  // Returns the fields that describe the client's connection and the framing on it.
  [[nodiscard]] HttpFields connection_fields(const HttpResponse& response) const {
    HttpFields fields;
    if (after_response_ == ExchangeResult::Client::upgrade) {
      if (const auto protocol = find_field(response.head.fields, "upgrade"))
        fields = {{"Upgrade", *protocol}, {"Connection", "Upgrade"}};
      return fields;
    }
    if (const auto length = response.body.declared_length())
      fields.emplace_back("Content-Length", text("{}", *length));
    if (client_framing_ == Framing::chunked) fields.emplace_back("Transfer-Encoding", "chunked");
    if (after_response_ == ExchangeResult::Client::close) {
      fields.emplace_back("Connection", "close");
    } else if (request_.head.version < http_1_1) {
      fields.emplace_back("Connection", "keep-alive");
    }
    return fields;
  }

  void queue_head(ResponseHead head, const HttpFields& own_fields) {
    head.version = http_1_1;
    remove_hop_by_hop_fields(head.fields);
    remove_fields(head.fields, {"content-length"});
    append(head.fields, own_fields);
    to_client_ += redactor_.redact(serialize_head(head));
  }

  void take_response_body() {
    BodyParser& body = response_->body;
    std::string content = redactor_.pass(body.take_content(server_.stream.input()));
    is_response_read_ = body.is_done();
    if (is_response_read_) content += redactor_.flush();
    queue_content(to_client_, std::move(content), client_framing_);
    if (client_framing_ == Framing::chunked && is_response_read_)
      to_client_ += redactor_.redact(serialize_last_chunk(forwarded_trailers(body.trailers())));
  }

  [[nodiscard]] ExchangeResult result() const {
    if (is_response_cut_) {
      return {client_framing_ == Framing::until_close ? ExchangeResult::Client::reset
                                                      : ExchangeResult::Client::close};
    }
    if (!keeps_server_ || client_has_ended_) return {after_response_};
    return {after_response_, idle_time_for(response_->head)};
  }

  Stream& client_;
  HttpRequest& request_;
  Connection& server_;
  const OutgoingRequest& outgoing_;
  Redactor redactor_;
  // This is left uninitialised, so that only the pages that a transfer needs take up memory.
  std::unique_ptr<Scratch> scratch_ = std::make_unique_for_overwrite<Scratch>();

  std::string to_server_;
  bool client_has_ended_ = false;
  bool server_stopped_reading_ = false;

  std::string to_client_;
  bool has_server_spoken_ = false;
  std::optional<HttpResponse> response_;  // This is the final response, once its head is on the way.
  Framing client_framing_ = Framing::no_body;
  ExchangeResult::Client after_response_ = ExchangeResult::Client::close;
  bool keeps_server_ = false;
  bool is_response_read_ = false;
  bool is_response_cut_ = false;
};

}  // namespace

ExchangeResult exchange_messages(Stream& client, HttpRequest& request, Connection& server,
                                 const OutgoingRequest& outgoing) {
  return Exchange(client, request, server, outgoing).run();
}

}  // namespace hive
