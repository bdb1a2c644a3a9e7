#pragma once

#include <functional>
#include <list>

#include "support/fd.h"
#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// The socket through which the operator talks to a run. Each packet is one JSON object, and each request gets
// one answer. Nothing here ever waits for a client.
//
// Two things keep agents out. The plan hides the socket's folder in every boundary, and a client that is more
// confined than the launcher, or that descends from it, is turned away.
class ControlSocket {
 public:
  static constexpr size_t max_request_size = size_t{64} << 10;
  static constexpr size_t max_clients = 64;
  // Returns the answer to a request. What it throws becomes an answer with an `error` field.
  using Handler = std::function<Json(const Json& request)>;

  // Creates the socket's folder too. Throws if either cannot be created.
  ControlSocket(Path path, Handler handler);
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  ~ControlSocket();

  [[nodiscard]] std::vector<int> watched() const;
  // Does nothing unless `fd` is one of the watched descriptors.
  void on_ready(int fd);
  // Sends an event to the clients that asked for `events`. One that has fallen behind is disconnected, so
  // that it knows that it has missed some.
  void publish(std::string_view event);

 private:
  struct Client {
    Fd socket;
    bool follows_events = false;
  };
  void accept_client();
  void answer_request(Client& client);

  Path path_;
  Handler handler_;
  Fd listener_;
  // Answering one client may publish an event, which may disconnect others. So they are only closed there,
  // and are removed later.
  std::list<Client> clients_;
};

}  // namespace hive
