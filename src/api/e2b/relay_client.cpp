#include "api/e2b/relay_client.h"

#include <sys/socket.h>
#include <unistd.h>

#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_relays = 256;

std::pair<Fd, Fd> stream_socket_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a connection");
  return {Fd(ends[0]), Fd(ends[1])};
}

void check_relay_limit(const Path& folder) {
  const Strings names = names_in(folder);
  // A relay that was killed has left its socket behind.
  const auto is_alive = [&](const std::string& name) { return static_cast<bool>(connect_to(folder / name)); };
  if (names.size() >= max_relays &&
      std::cmp_greater_equal(std::ranges::count_if(names, is_alive), max_relays))
    throw Rejection(429, text("a sandbox can have {} commands and watchers at once; end one", max_relays));
}

}  // namespace

RelayClient RelayClient::start(ConnectCall& call, const RelayedCommand& command) {
  check_relay_limit(relays_folder(call.lease().sandbox()));
  auto ends = stream_socket_pair();
  fork_child([&] { return run_relay(call.lease(), command, std::move(ends.second)); }).release();
  ends.second.reset();
  RelayClient relay(call, ends.first);
  if (!relay.await_start()) throw sandbox_not_running(call.lease().sandbox().name);
  return relay;
}

std::optional<RelayClient> RelayClient::open(ConnectCall& call, const std::string& name, RelayRole role) {
  const Channel channel(connect_to(relays_folder(call.lease().sandbox()) / name));
  if (channel.fd() < 0) return std::nullopt;
  auto ends = stream_socket_pair();
  channel.send(role, 0, {}, {ends.second.get()});
  ends.second.reset();
  RelayClient relay(call, ends.first);
  return relay.await_start() ? std::optional(std::move(relay)) : std::nullopt;
}

bool RelayClient::await_start() {
  const auto first = next();
  if (first && first->type == ExecMessageType::err) throw Rejection(500, first->data);
  if (first) description_ = parse_json(first->data);
  return first.has_value();
}

std::optional<ExecStream::Frame> RelayClient::next(const Json& keep_alive) {
  for (;; call_->wait_for(stream_, keep_alive)) {
    if (auto frame = stream_.take()) return frame;
    if (stream_.is_closed()) return std::nullopt;
  }
}

std::string RelayClient::ask(ExecMessageType type, std::string_view data) {
  stream_.send(type, data);
  for (std::string output; const auto frame = next();) {
    if (frame->type == ExecMessageType::taken) return output;
    if (frame->type == ExecMessageType::err) throw Rejection(429, frame->data);
    if (frame->type == ExecMessageType::out) output += frame->data;
  }
  throw Rejection(404, "the process has ended");
}

}  // namespace hive
