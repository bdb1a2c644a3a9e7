#include "proxy/control.h"

#include <unistd.h>

#include "ipc/proxy_messages.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr size_t max_spec_size = size_t{16} << 20;

ProxySpec read_new_rules(const Channel::Packet& packet) {
  if (static_cast<ProxyMessageType>(packet.kind) != ProxyMessageType::replace_rules ||
      packet.descriptors.empty()) {
    fail(Status::usage, "the proxy takes only a request to replace its rules, with one file");
  }
  const int file = packet.descriptors[0].get();
  check(::lseek(file, 0, SEEK_SET), "read the new rules");
  const std::string content = read_all(file, max_spec_size);
  if (content.size() > max_spec_size) fail(Status::usage, "the new rules are over 16 MiB; give fewer");
  return parse_proxy_spec(content);
}

}  // namespace

bool serve_control_message(const Channel& launcher, const SpecReplacer& replace) {
  auto packet = launcher.receive();
  if (!packet) return false;
  try {
    const ProxySpec spec = read_new_rules(*packet);
    packet->descriptors.erase(packet->descriptors.begin());
    launcher.send(ProxyMessageType::rules_replaced, 1, {},
                  {memory_file(replace(spec, std::move(packet->descriptors))).get()});
  } catch (const std::exception& error) {
    launcher.send(ProxyMessageType::rules_replaced, 0, error.what());
  }
  return true;
}

}  // namespace hive
