#include "proxy/git/pkt_line.h"

#include <utility>

#include "net/http.h"
#include "push/git.h"

namespace hive {
namespace {

using namespace std::string_literals;

constexpr size_t length_digits = 4;
constexpr size_t max_packet_size = 65520;
constexpr size_t max_ref_size = 1000;
constexpr size_t max_reported_text = 2000;

[[noreturn]] void reject_push(std::string_view problem) {
  throw Rejection(400, text("this is not a push that we understand: {}", problem));
}

RefUpdate parse_command(std::string_view line) {
  const Strings words = split(line, ' ');
  if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) ||
      words[2].size() > max_ref_size || printable(words[2]) != words[2])
    reject_push("a command is malformed; signed pushes and SHA-256 are not supported");
  return {words[0], words[1], words[2]};
}

std::string one_line(const std::string& words) {
  return printable(words).substr(0, max_reported_text);
}

}  // namespace

std::string pkt_line(std::string_view content) {
  return text("{:04x}", content.size() + length_digits).append(content);
}

// Deleting is offered, so that it is we who refuse it, and can say why.
std::string advertise_refs(std::string_view listing) {
  std::string capabilities = "\0report-status side-band-64k delete-refs ofs-delta quiet object-format=sha1"s;
  std::string packets;
  for (const auto& line : split(listing, '\n')) {
    const Strings words = split(line, '\t');
    if (words.size() != 2 || !is_object_id(words[0]) || words[1].size() > max_ref_size ||
        words[1].ends_with("^{}"))
      continue;
    packets += pkt_line(words[0] + " " + words[1] + std::exchange(capabilities, {}) + "\n");
  }
  if (packets.empty()) packets = pkt_line(std::string(no_object) + " capabilities^{}" + capabilities + "\n");
  return packets.append(flush_packet);
}

std::optional<PushRequest> take_push_request(std::string& input) {
  PushRequest request;
  for (size_t at = 0; input.size() >= at + length_digits;) {
    size_t size = 0;
    const char* digits = input.data() + at;
    if (std::from_chars(digits, digits + length_digits, size, 16).ptr != digits + length_digits)
      reject_push("a length is malformed");
    if (size == 0) {
      input.erase(0, at + length_digits);
      return request;
    }
    if (size <= length_digits || size > max_packet_size || at + size > max_push_request_size)
      reject_push("a packet is too long or too short");
    if (input.size() < at + size) break;
    std::string_view line = std::string_view(input).substr(at + length_digits, size - length_digits);
    at += size;
    if (line.ends_with('\n')) line.remove_suffix(1);
    // A shallow clone lists where its history ends. We have the remote's whole history, and need no such
    // list.
    if (line.starts_with("shallow ")) continue;
    if (const size_t end = line.find('\0'); end != std::string_view::npos) {
      request.has_side_band = contains(split(line.substr(end + 1), ' '), "side-band-64k");
      line = line.substr(0, end);
    }
    if (request.updates.size() == max_ref_updates) reject_push(text("it has over {} refs", max_ref_updates));
    request.updates.push_back(parse_command(line));
  }
  return std::nullopt;
}

std::string report_status(const PushRequest& request, const Strings& remarks) {
  Strings report{pkt_line("unpack ok\n")};
  for (const RefUpdate& update : request.updates)
    report.push_back(pkt_line(update.refusal.empty()
                                  ? text("ok {}\n", update.ref)
                                  : text("ng {} hive-launch: {}\n", update.ref, one_line(update.refusal))));
  report.emplace_back(flush_packet);
  if (!request.has_side_band) return join(report, "");
  std::string packets;
  for (const auto& remark : remarks) packets += pkt_line(text("\2{}\n", one_line(remark)));
  for (const auto& part : report) packets += pkt_line("\1" + part);
  return packets.append(flush_packet);
}

}  // namespace hive
