#pragma once

#include <optional>
#include <string>

#include "api/settings.h"
#include "net/http_parser.h"
#include "support/json.h"
#include "support/reader.h"

namespace hive {

inline constexpr size_t max_json_body_size = size_t{1} << 20;

// Reads a query string or a form. Of two equal names, the later value wins.
StringMap parse_query(std::string_view query);

// One request to the server, and the answer to it. Every method that reads or writes may block, and throws
// if the client is gone.
class Exchange {
 public:
  // `pending` holds what was read beyond the head, and is left with what belongs to the next request.
  Exchange(int socket, HttpRequest request, std::string& pending, const ServerSettings& settings);

  [[nodiscard]] const ServerSettings& settings() const { return settings_; }
  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] const RequestHead& head() const { return request_.head; }
  // The path is still percent-encoded.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
  // An empty value counts as none.
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  // Returns the part of the path that stands for `{name}` in the route.
  [[nodiscard]] const std::string& parameter(const std::string& name) const { return parameters_.at(name); }
  void set_parameters(StringMap parameters) { parameters_ = std::move(parameters); }

  // Passes the body on piece by piece. The caller must limit its size.
  void read_body(const Sink& sink);
  std::string whole_body(size_t limit);
  // Throws unless the body is a JSON object. An empty body counts as an empty object.
  Json json_body(size_t limit = max_json_body_size);

  void reply(int status);
  void reply(int status, const Json& body, HttpFields fields = {});
  void reply_with(int status, HttpFields fields, std::string_view body);
  // Starts an answer whose length is not known. It ends when the handler returns. If the handler throws
  // instead, the connection is cut, so that the client cannot take a part for the whole.
  void begin_stream(int status, HttpFields fields);
  void send(std::string_view piece);
  // Answers with 101, and returns the bytes of the new protocol that were already read.
  std::string switch_protocols(const HttpFields& fields);

  [[nodiscard]] bool has_answered() const { return state_ != State::unanswered; }
  // Ends the answer. Returns true if the connection can carry another request.
  bool finish();

 private:
  enum class State { unanswered, streaming, answered };
  std::string head_of_answer(int status, HttpFields fields);

  int socket_;
  HttpRequest request_;
  std::string& pending_;
  const ServerSettings& settings_;
  std::string path_;
  StringMap query_;
  StringMap parameters_;
  State state_ = State::unanswered;
};

}  // namespace hive
