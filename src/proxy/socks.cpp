#include "proxy/socks.h"

#include <algorithm>

namespace hive {
namespace {

using namespace std::string_literals;

enum class SocksReply : char { succeeded = 0, failure = 1, not_allowed = 2, command_not_supported = 7 };

constexpr std::chrono::seconds socks_reply_timeout{1};

void send_socks_reply(Stream& client, SocksReply reply) {
  client.send("\5"s + static_cast<char>(reply) + "\0\1\0\0\0\0\0\0"s, deadline_after(socks_reply_timeout));
}

// Returns nothing if the client asked for something that we do not offer, and has been told so.
std::optional<Destination> socks_handshake(Stream& client, Deadline deadline) {
  const auto take = [&](size_t size) {
    while (client.input().size() < size) client.receive(deadline);
    std::string taken = client.input().substr(0, size);
    client.input().erase(0, size);
    return taken;
  };
  const auto take_byte = [&] { return static_cast<unsigned char>(take(1)[0]); };
  take(1);
  const bool offers_no_authentication = mentions(take(take_byte()), "\0"s);
  client.send(offers_no_authentication ? "\5\0"s : "\5\xff"s, deadline);
  if (!offers_no_authentication) return std::nullopt;
  if (const std::string connect_command = "\5\1\0"s; take(connect_command.size()) != connect_command) {
    send_socks_reply(client, SocksReply::command_not_supported);
    return std::nullopt;
  }

  constexpr unsigned char by_v4_address = 1;
  constexpr unsigned char by_name = 3;
  const unsigned char kind = take_byte();
  std::string host;
  if (kind == by_name) {
    host = take(take_byte());
  } else {
    Address address = Address::from_v4(0);
    const std::string bytes = take(kind == by_v4_address ? 4 : address.bytes.size());
    std::ranges::copy_backward(bytes, address.bytes.end());
    host = address.show();
  }
  const unsigned high = take_byte();
  auto destination = Destination::parse(text("[{}]:{}", host, high << 8 | take_byte()));
  if (!destination) throw Rejection(400, "not a host");
  return destination;
}

}  // namespace

void serve_socks(Stream& client, Deadline deadline, const Connector& connect) {
  try {
    const auto destination = socks_handshake(client, deadline);
    if (!destination) return;
    connect(*destination, [&] { send_socks_reply(client, SocksReply::succeeded); });
  } catch (const Rejection& rejection) {
    send_socks_reply(client, rejection.http_status() == 403 ? SocksReply::not_allowed : SocksReply::failure);
  }
}

}  // namespace hive
