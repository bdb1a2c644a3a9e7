#include "launcher/listen.h"

#include "net/sockets.h"
#include "support/error.h"

namespace hive {

Destination place_to_listen(const Arguments& arguments, Port usual) {
  std::string asked = arguments.value("listen").value_or("127.0.0.1");
  if (asked.find_first_not_of("0123456789") == std::string::npos) asked.insert(0, "127.0.0.1:");
  const bool takes_any_port = asked.ends_with(":0");
  auto place = Destination::parse(takes_any_port ? asked.substr(0, asked.size() - 2) : asked, usual);
  if (place && takes_any_port) place->port = 0;
  if (place && place->host == "localhost") place->host = "127.0.0.1";
  const auto address = place ? Address::parse(place->host) : std::nullopt;
  if (!place || !address || !address->is_v4())
    fail(Status::usage, "--listen takes a port, an IPv4 address, or ADDRESS:PORT");
  return *place;
}

Fd listen_at_place(const Destination& place, std::string_view fix) {
  try {
    return listen_on(place.port, SOCK_STREAM, Address::parse(place.host).value().v4_number());
  } catch (const Error& error) {
    fail(Status::usage, "cannot {}; {}", error.what(), fix);
  }
}

}  // namespace hive
