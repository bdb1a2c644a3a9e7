#pragma once

#include "launcher/arguments.h"
#include "net/url.h"

namespace hive {

// Returns the place that --listen names. Without the flag, that is the `usual` port on loopback.
Destination place_to_listen(const Arguments& arguments, Port usual);
// `fix` ends the message if the place is taken.
Fd listen_at_place(const Destination& place, std::string_view fix);

}  // namespace hive
