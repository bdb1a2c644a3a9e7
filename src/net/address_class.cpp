#include "net/address_class.h"

#include <algorithm>

#include "support/text.h"

namespace hive {
namespace {

using Ranges = std::vector<AddressRange>;

constexpr unsigned v4_size = 4;
constexpr unsigned v4_mapped_bits = 96;

// In these IPv6 ranges, the four bytes that follow the prefix are an IPv4 address.
const Ranges& v4_wrappers() {
  static const Ranges wrappers{AddressRange::parse("64:ff9b::/96").value(),
                               AddressRange::parse("2002::/16").value()};
  return wrappers;
}

Ranges with_wrapped_forms(std::string_view spellings) {
  Ranges all;
  Ranges wrapped;
  for (const auto& spelling : split(spellings, ' ')) {
    const AddressRange range = all.emplace_back(AddressRange::parse(spelling).value());
    if (!range.first.is_v4()) continue;
    for (AddressRange form : v4_wrappers()) {
      std::copy_n(range.first.bytes.end() - v4_size, v4_size, form.first.bytes.begin() + form.prefix / 8);
      form.prefix += range.prefix - v4_mapped_bits;
      wrapped.push_back(form);
    }
  }
  append(all, wrapped);
  return all;
}

bool any_holds(const Ranges& all, const Address& address) {
  return std::ranges::any_of(all, [&](const AddressRange& range) { return range.holds(address); });
}

}  // namespace

const Ranges& internal_ranges() {
  static const Ranges ranges = with_wrapped_forms(
      "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 198.18.0.0/15 192.0.0.0/24 fc00::/7 fec0::/10 "
      "64:ff9b:1::/48");
  return ranges;
}

const Ranges& sensitive_ranges() {
  static const Ranges ranges = with_wrapped_forms(
      "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 100.100.100.200 168.63.129.16 192.0.0.192 "
      "::/96 fe80::/10 ff00::/8 fd00:ec2::/32 fd20:ce::254");
  return ranges;
}

AddressClass classify(const Address& address) {
  if (any_holds(sensitive_ranges(), address)) return AddressClass::sensitive;
  return any_holds(internal_ranges(), address) ? AddressClass::internal : AddressClass::global;
}

bool names_sensitive_addresses(const AddressRange& range) {
  return range.prefix == 128 ||
         (classify(range.first) == AddressClass::sensitive && !range.first.is_unspecified());
}

Address unwrapped(const Address& address) {
  for (const AddressRange& wrapper : v4_wrappers()) {
    if (!wrapper.holds(address)) continue;
    Address inner = Address::from_v4(0);
    std::copy_n(address.bytes.begin() + wrapper.prefix / 8, v4_size, inner.bytes.end() - v4_size);
    return inner;
  }
  return address;
}

}  // namespace hive
