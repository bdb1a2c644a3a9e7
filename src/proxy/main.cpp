// hive-launch-proxy. The launcher starts it with a lifeline as standard input, the run's log as standard
// output, the packed spec as descriptor 3, and then the doors.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "ipc/channel.h"
#include "net/socket_table.h"
#include "proxy/proxy.h"
#include "proxy/relay.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr int spec_fd = 3;
constexpr int first_listener = 4;
constexpr size_t max_connections = 2048;
constexpr size_t descriptors_per_connection = 6;  // Two sockets and two pipes.

size_t connection_limit() {
  rlimit files{};
  check(::getrlimit(RLIMIT_NOFILE, &files), "raise the descriptor limit");
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(max_connections, files.rlim_max / (descriptors_per_connection + 1));
}

// A thread for each connection: lookups and TLS block, and an idle thread costs a few pages.
class Server {
 public:
  explicit Server(const ProxySpec& spec)
      : journal_(STDOUT_FILENO),
        proxy_(spec, journal_, current_environment()),
        keeper_(Fd(first_listener + ListenerSpec::init)) {
    const bool on_host = spec.listeners.kind == ListenerSpec::Kind::on_host;
    accept_on(first_listener + ListenerSpec::proxy, [this, on_host](Stream& client) {
      // On the host's loopback, any local user could knock.
      if (on_host && !peer_is_user(client.fd(), ::geteuid()))
        return turn_away(client, {403, "this proxy is another user's"});
      proxy_.serve_client(client);
    });
    handlers_[keeper_.fd()] = [this] { hear_init(); };
    if (on_host) return;
    int next = first_listener + ListenerSpec::dns;
    if (spec.listeners.kind == ListenerSpec::Kind::transparent) answer_dns_on(next++);
    for (const Port port : spec.listeners.host_ports) {
      accept_on(next++, [this, port](Stream& client) { proxy_.serve_host_port(client, port); });
    }
    for (const Port port : spec.publish) {
      accept_on(next++, [this, port](Stream& visitor) {
        keeper_.send(ListenerMessageType::dial, port, {}, {visitor.fd()});
      });
    }
  }

  [[noreturn]] void run() {
    for (;;) {
      std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}};
      for (const auto& handler : handlers_) watched.push_back({handler.first, POLLIN, 0});
      check(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "poll");
      if (watched[0].revents != 0) break;
      for (const pollfd& entry : watched) {
        if (entry.revents != 0) std::function(handlers_.at(entry.fd))();
      }
    }
    if (const std::string summary = journal_.close(); !summary.empty()) say(summary);
    ::_exit(0);  // Threads may still be running.
  }

 private:
  // False if there are too many.
  template <typename Work>
  bool in_thread(Work work) {
    if (busy_ >= limit_) return false;
    ++busy_;
    try {
      std::thread([this, work = std::move(work)]() mutable {
        try {
          work();
        } catch (const std::exception&) {
          // The peer is gone, or was told. Only this connection ends.
        }
        --busy_;
      }).detach();
    } catch (const std::system_error&) {
      --busy_;
      return false;
    }
    return true;
  }

  void accept_on(int listener, std::function<void(Stream&)> serve) {
    check(::fcntl(listener, F_SETFL, O_NONBLOCK), "set up a door");
    handlers_[listener] = [this, listener, serve = std::move(serve)] {
      Fd accepted(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
      if (!accepted) return;
      const auto client = std::make_shared<Stream>(std::move(accepted));
      if (in_thread([client, serve] { serve(*client); })) return;
      const Rejection full(503, text("more than {} connections are open; close some", limit_));
      journal_.denied("(too many connections)", full.what());
      const std::string answer = rejection_response(full);
      if (listener == first_listener + ListenerSpec::proxy)
        ::send(client->fd(), answer.data(), answer.size(), MSG_NOSIGNAL);
    };
  }

  void answer_dns_on(int socket) {
    handlers_[socket] = [this, socket] {
      std::string query(512, '\0');
      sockaddr_storage asker{};
      socklen_t size = sizeof asker;
      const ssize_t received = ::recvfrom(socket, query.data(), query.size(), MSG_DONTWAIT,
                                          reinterpret_cast<sockaddr*>(&asker), &size);
      query.resize(std::max<ssize_t>(received, 0));
      in_thread([this, socket, query, asker, size] {
        const std::string reply = proxy_.answer_dns(query);
        if (!reply.empty())
          ::sendto(socket, reply.data(), reply.size(), 0, reinterpret_cast<const sockaddr*>(&asker), size);
      });
    };
  }

  void hear_init() {
    auto packet = keeper_.receive();
    if (!packet) {
      handlers_.erase(keeper_.fd());
    } else if (static_cast<ListenerMessageType>(packet->kind) == ListenerMessageType::listener &&
               packet->descriptors.size() == 1) {
      accept_on(stand_in_listeners_.emplace_back(std::move(packet->descriptors[0])).get(),
                [this](Stream& client) { proxy_.serve_stand_in(client); });
    } else if (packet->descriptors.size() == 2) {
      in_thread([this, pair = std::move(*packet)]() mutable {
        Stream visitor(std::move(pair.descriptors[0]));
        Stream agents_server(std::move(pair.descriptors[1]));
        relay(agents_server, visitor, journal_.allowed(text("published port {}", pair.value)));
      });
    }
  }

  Journal journal_;
  Proxy proxy_;
  Channel keeper_;
  std::map<int, std::function<void()>> handlers_;
  std::vector<Fd> stand_in_listeners_;
  size_t limit_ = connection_limit();
  std::atomic<size_t> busy_ = 0;
};

}  // namespace
}  // namespace hive

int main() {
  try {
    hive::block_all_signals();
    hive::check(::prctl(PR_SET_DUMPABLE, 0), "close the proxy to tracing");
    if (::fcntl(hive::first_listener, F_GETFD) < 0)
      hive::fail(hive::Status::usage, "this program is started by hive-launch");
    const hive::ProxySpec spec = hive::parse_proxy_spec(hive::read_all(hive::spec_fd, SIZE_MAX));
    hive::Server(spec).run();
  } catch (...) {
    ::_exit(hive::report_current_exception());
  }
}
