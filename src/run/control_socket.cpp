#include "run/control_socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include "ipc/channel.h"
#include "support/files.h"
#include "support/json.h"
#include "support/process_tree.h"

namespace hive {
namespace {

// Every boundary leaves a mark on its processes: other namespaces, one more seccomp filter, or
// no-new-privileges. A process that we cannot inspect counts as confined.
bool is_more_confined_than_us(pid_t pid) {
  const Path theirs = text("/proc/{}", pid);
  const Path ours = "/proc/self";
  const auto is_other_namespace = [&](const char* name) {
    std::error_code error;
    return std::filesystem::read_symlink(theirs / name, error) != std::filesystem::read_symlink(ours / name);
  };
  const auto is_higher = [&](const char* field) {
    return proc_field(theirs / "status", field) > proc_field(ours / "status", field);
  };
  // The namespaces come last, because that test also fails if the process has ended meanwhile.
  return std::ranges::any_of(std::array{"NoNewPrivs", "Seccomp", "Seccomp_filters"}, is_higher) ||
         std::ranges::any_of(std::array{"ns/user", "ns/pid", "ns/net"}, is_other_namespace);
}

bool is_operator(const Fd& client) {
  ucred peer{};
  socklen_t size = sizeof peer;
  try {
    return ::getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == ::geteuid() && !is_descendant(peer.pid) && !is_more_confined_than_us(peer.pid);
  } catch (const std::exception&) {
    return false;
  }
}

void send_or_close(Fd& client, std::string_view packet) {
  if (::send(client.get(), packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) client.reset();
}

std::string error_answer(std::string_view message, Status status = Status::refused) {
  return show_json({{"error", message}, {"status", exit_code(status)}}, -1);
}

}  // namespace

ControlSocket::ControlSocket(Path path, Handler handler)
    : path_(std::move(path)), handler_(std::move(handler)) {
  make_private_folder(path_.parent_path());
  listener_ = listen_at(path_);
  never_block(listener_.get());
}

ControlSocket::~ControlSocket() {
  ::unlink(path_.c_str());
}

std::vector<int> ControlSocket::watched() const {
  // The listener comes last, so that a flood of connections cannot starve the clients.
  std::vector<int> fds;
  for (const Client& client : clients_) fds.push_back(client.socket.get());
  fds.push_back(listener_.get());
  return fds;
}

void ControlSocket::on_ready(int fd) {
  for (Client& client : clients_) {
    if (client.socket.get() == fd) answer_request(client);
  }
  clients_.remove_if([](const Client& client) { return !client.socket; });
  if (fd == listener_.get()) accept_client();
}

void ControlSocket::accept_client() {
  Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) return;
  if (!is_operator(socket))
    return send_or_close(socket, error_answer("only the operator, outside any sandbox, may talk to a run"));
  if (clients_.size() >= max_clients)
    return send_or_close(socket,
                         error_answer(text("{} clients are connected already; close one", max_clients)));
  clients_.push_back({std::move(socket)});
}

void ControlSocket::answer_request(Client& client) {
  std::string packet(max_request_size + 1, '\0');
  const ssize_t size = ::recv(client.socket.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size <= 0) return client.socket.reset();
  packet.resize(size);
  std::string answer;
  try {
    const Json request = packet.size() <= max_request_size ? parse_json(packet) : Json();
    if (!request.is_object())
      fail(Status::usage, "send one JSON object of at most {} KiB", max_request_size >> 10);
    const bool asks_for_events = text_at(request, "/request") == "events";
    client.follows_events = client.follows_events || asks_for_events;
    answer = show_json(asks_for_events ? Json{{"ok", true}} : handler_(request), -1);
  } catch (const std::exception& error) {
    answer = error_answer(error.what(), current_error().status());
  }
  send_or_close(client.socket, answer);
}

void ControlSocket::publish(std::string_view event) {
  for (Client& client : clients_) {
    if (client.follows_events) send_or_close(client.socket, event);
  }
}

}  // namespace hive
