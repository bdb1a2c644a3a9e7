#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/text.h"

// These read and write the messages of git's receive-pack protocol. Nothing here does I/O.
namespace hive {

inline constexpr std::string_view no_object = "0000000000000000000000000000000000000000";
inline constexpr std::string_view flush_packet = "0000";
inline constexpr size_t max_ref_updates = 100;
inline constexpr size_t max_push_request_size = size_t{256} << 10;

struct RefUpdate {
  std::string old_id;
  std::string new_id;
  std::string ref;
  // This is empty once the update has been made.
  std::string refusal;
};

struct PushRequest {
  std::vector<RefUpdate> updates;
  bool has_side_band = false;
};

// The content must be shorter than 65,516 bytes.
std::string pkt_line(std::string_view content);

// `listing` is the output of `git ls-remote`.
std::string advertise_refs(std::string_view listing);

// Takes the commands off the front of `input`, which leaves the start of the pack. Returns nothing if part of
// them is still to come. Throws a Rejection if they are malformed or over the limits.
std::optional<PushRequest> take_push_request(std::string& input);

// Git shows each of the `remarks` after "remote:", and each refusal beside its ref.
std::string report_status(const PushRequest& request, const Strings& remarks);

}  // namespace hive
