// This is hive-launch-proxy. The launcher starts it with a control channel as standard input, the place for
// its log lines as standard output, the serialized ProxySpec as descriptor 3, and the listeners after that.
// When standard input ends, the proxy writes its totals and exits.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <thread>

#include "ipc/channel.h"
#include "ipc/proxy_messages.h"
#include "net/socket_table.h"
#include "proxy/control.h"
#include "proxy/http_session.h"
#include "proxy/proxy.h"
#include "proxy/relay.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr int spec_fd = 3;
constexpr int first_listener = 4;
constexpr size_t max_connections = 2048;
// A tunnel has two sockets and two pipes. An HTTP client has its own socket and up to five to servers.
constexpr size_t descriptors_per_connection = 6;

size_t connection_limit() {
  rlimit files{};
  check(::getrlimit(RLIMIT_NOFILE, &files), "raise the descriptor limit");
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(max_connections, files.rlim_max / (descriptors_per_connection + 1));
}

// Accepts connections and gives each a thread, because name lookups block and an idle thread costs only a
// few pages.
class Server {
 public:
  explicit Server(const ProxySpec& spec)
      : journal_(STDOUT_FILENO, spec.telemetry),
        is_on_host_(spec.listeners.kind == ListenerSpec::Kind::on_host),
        init_(Fd(first_listener + ListenerSpec::init)),
        proxy_(spec, journal_, current_environment(), visit_for(spec.listeners)) {
    accept_on(first_listener + ListenerSpec::proxy, [this](Stream& client) {
      is_stranger(client) ? turn_away(client, {403, "this proxy is another user's"})
                          : proxy_.serve_client(client);
    });
    handlers_[init_.fd()] = [this] { serve_init_message(); };
    if (spec.has_ca) {
      launcher_.send(ProxyMessageType::certificate, 0, {}, {memory_file(proxy_.ca_certificate()).get()});
      in_thread([this] { proxy_.prepare_tls(); });
    }
    int next = first_listener + ListenerSpec::dns;
    if (spec.listeners.kind == ListenerSpec::Kind::transparent) answer_dns_on(next++);
    std::vector<Fd> listeners;
    while (listeners.size() < spec.listeners.host_ports.size() + spec.published_by_proxy().size())
      listeners.emplace_back(next++);
    replace_ports(spec, std::move(listeners));
  }

  [[noreturn]] void run() {
    for (;;) {
      std::vector<pollfd> watched{{launcher_.fd(), POLLIN, 0}};
      for (const auto& handler : handlers_) watched.push_back({handler.first, POLLIN, 0});
      check(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "poll");
      if (watched[0].revents != 0) {
        if (!serve_control_message(launcher_, std::bind_front(&Server::replace, this))) break;
        continue;  // Some of the listeners may be gone.
      }
      for (const pollfd& entry : std::span(watched).subspan(1)) {
        // The handler is copied, because it may remove itself from the map.
        if (entry.revents != 0) std::function(handlers_.at(entry.fd))();
      }
    }
    proxy_.finish();
    for (const auto& sentence : journal_.close()) say(sentence);
    ::_exit(0);  // Destructors must not run, because other threads may still be serving.
  }

 private:
  // On the host's loopback, any local user can connect, and must not get the operator's keys.
  [[nodiscard]] bool is_stranger(Stream& client) const {
    return is_on_host_ && !peer_is_user(client.fd(), ::geteuid());
  }

  std::string replace(const ProxySpec& spec, std::vector<Fd> listeners) {
    std::string certificates = proxy_.replace(spec);
    replace_ports(spec, std::move(listeners));
    return certificates;
  }

  void replace_ports(const ProxySpec& spec, std::vector<Fd> listeners) {
    std::map<std::string, Fd> earlier = std::exchange(ports_, {});
    size_t next = 0;
    const auto keep_or_open = [&](const std::string& name, std::function<void(Stream&)> serve) {
      if (auto kept = earlier.extract(name)) return void(ports_.insert(std::move(kept)));
      proxy_.granted().open(name);
      accept_on((ports_[name] = std::move(listeners.at(next++))).get(), std::move(serve));
    };
    for (const Port port : spec.listeners.host_ports) {
      const std::string name = text("host port {}", port);
      keep_or_open(name, [this, port, name](Stream& client) {
        const GrantedConnections::Use use(proxy_.granted(), name, client.fd());
        if (!is_stranger(client)) proxy_.serve_host_port(client, port);
      });
    }
    for (const Port port : spec.published_by_proxy()) {
      keep_or_open(text("published port {}", port), [this, port](Stream& visitor) {
        init_.send(ListenerMessageType::dial, port, {}, {visitor.fd()});
      });
    }
    for (const auto& [name, listener] : earlier) {
      handlers_.erase(listener.get());
      proxy_.granted().close(name);
    }
  }

  LoginBrowser::Visit visit_for(const ListenerSpec& listeners) {
    if (listeners.kind == ListenerSpec::Kind::on_host) return {};
    return [this](Port port, const Fd& visitor) {
      init_.send(ListenerMessageType::dial, port, {}, {visitor.get()});
    };
  }

  // Returns false, without doing the work, if too many threads are busy.
  template <typename Work>
  bool in_thread(Work work) {
    if (busy_ >= limit_) return false;
    ++busy_;
    try {
      std::thread([this, work = std::move(work)]() mutable {
        try {
          work();
        } catch (const std::exception&) {
          // The peer has gone or has been told why, and only this connection ends.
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
    never_block(listener);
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

  void serve_init_message() {
    auto packet = init_.receive();
    if (!packet) {
      handlers_.erase(init_.fd());
    } else if (static_cast<ListenerMessageType>(packet->kind) == ListenerMessageType::listener &&
               packet->descriptors.size() == 1) {
      accept_on(stand_in_listeners_.emplace_back(std::move(packet->descriptors[0])).get(),
                [this](Stream& client) { proxy_.serve_stand_in(client); });
    } else if (packet->descriptors.size() == 2) {
      in_thread([this, pair = std::move(*packet)]() mutable {
        Stream visitor(std::move(pair.descriptors[0]));
        Stream agents_server(std::move(pair.descriptors[1]));
        const std::string name = text("published port {}", pair.value);
        const GrantedConnections::Use use(proxy_.granted(), name, visitor.fd());
        relay(agents_server, visitor, journal_.allowed(name, name));
      });
    }
  }

  Journal journal_;
  bool is_on_host_;
  Channel launcher_{Fd(STDIN_FILENO)};
  Channel init_;
  Proxy proxy_;
  std::map<int, std::function<void()>> handlers_;
  std::vector<Fd> stand_in_listeners_;
  // These are the listeners of the host ports and the published ones, by their names in the log.
  std::map<std::string, Fd> ports_;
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
