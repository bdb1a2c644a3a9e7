#include "proxy/dns.h"

#include "plan/proxy_spec.h"

namespace hive {
namespace {

using namespace std::string_literals;

constexpr size_t max_names = 20'000;
constexpr size_t header_size = 12;
constexpr size_t max_label_size = 63;

}  // namespace

std::optional<Address> StandIns::address_for(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  if (names_.size() >= max_names) return std::nullopt;
  const Address address =
      Address::from_v4(first_stand_in_address + 1 + static_cast<std::uint32_t>(names_.size()));
  names_[address] = name;
  return addresses_[name] = address;
}

std::optional<std::string> StandIns::name_at(const Address& address) {
  const std::lock_guard lock(mutex_);
  const auto known = names_.find(address);
  return known == names_.end() ? std::nullopt : std::optional(known->second);
}

std::string answer_query(std::string_view query,
                         const std::function<std::optional<Address>(const std::string&)>& address_of) {
  const bool is_one_question =
      query.size() > header_size && (query[2] & 0xf8) == 0 && query.substr(4, 2) == "\0\1"s;
  if (!is_one_question) return {};
  std::string spelled;
  size_t at = header_size;
  while (at < query.size() && query[at] != 0) {
    const size_t size = static_cast<unsigned char>(query[at]);
    if (size > max_label_size) return {};
    spelled += std::string(query.substr(at + 1, size)) + ".";
    at += size + 1;
  }
  const size_t end = at + 5;  // The root label, the type and the class follow the name.
  if (end > query.size()) return {};

  const std::string_view type = query.substr(at + 1, 2);
  const bool wants_v4 = type == "\0\1"s;
  const auto name = normal_host_name(spelled);
  // Other types, IPv6 among them, get an empty answer, so that the client uses the IPv4 address.
  const auto address = name && wants_v4 ? address_of(*name) : std::nullopt;
  const char code = wants_v4 && !address ? '\x83' : '\x80';
  std::string reply =
      std::string(query.substr(0, 2)) + '\x85' + code + "\0\1\0"s + (address ? '\1' : '\0') + "\0\0\0\0"s;
  reply += query.substr(header_size, end - header_size);
  if (address) {
    // The record points to the question's name, has type A and class IN, lasts 60 seconds, and holds 4 bytes.
    reply += "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4"s;
    reply.append(address->bytes.end() - 4, address->bytes.end());
  }
  return reply;
}

}  // namespace hive
