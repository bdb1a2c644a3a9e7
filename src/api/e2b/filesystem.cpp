#include <sys/stat.h>

#include <csignal>

#include "api/e2b/fields.h"
#include "api/e2b/file_session.h"
#include "api/e2b/relay_client.h"
#include "api/e2b/routes.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_listing_size = size_t{64} << 20;
constexpr std::string_view watcher_prefix = "watch-";

std::string permissions_of(mode_t mode, bool is_link) {
  std::string letters = text("{}rwxrwxrwx", is_link ? 'L' : S_ISDIR(mode) ? 'd' : '-');
  for (size_t bit = 0; bit < 9; ++bit) {
    if ((mode >> bit & 1) == 0) letters[9 - bit] = '-';
  }
  return letters;
}

Json entry_info(const Json& entry) {
  const std::string path = text_at(entry, "/path");
  const auto mode = field_or<mode_t>(entry, "/mode", 0);
  Json info{{"name", Path(path).filename()},
            {"type", S_ISDIR(mode) ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE"},
            {"path", path},
            {"size", text("{}", field_or<std::int64_t>(entry, "/size", 0))},
            {"mode", mode & 0777},
            {"permissions", permissions_of(mode, entry.contains("target"))},
            {"owner", text_at(entry, "/owner")},
            {"group", text_at(entry, "/group")},
            {"modifiedTime", rfc3339(field_or<std::int64_t>(entry, "/modified_ns", 0))}};
  if (entry.contains("target"))
    info.update({{"symlinkTarget", text_at(entry, "/target")}, {"isSymlink", true}});
  return info;
}

Json event_info(const Json& line, bool includes_entry) {
  std::string kind = text_at(line, "/event");
  std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::toupper(c); });
  Json event{{"name", text_at(line, "/name")}, {"type", "EVENT_TYPE_" + kind}};
  if (const Json entry = field_of(line, "/entry"); includes_entry && entry.is_object())
    event["entry"] = entry_info(entry);
  return event;
}

std::string path_in(const Json& message, const char* pointer = "/path") {
  return without_nul(field_or<std::string>(message, pointer, ""));
}

// An empty path stands for the workspace, which a forgotten field must not move or remove.
std::string named_path_in(const Json& message, const char* pointer = "/path") {
  if (path_in(message, pointer).empty()) throw Rejection(400, text("the message needs a {}", pointer + 1));
  return path_in(message, pointer);
}

void answer_with_entry(ConnectCall& call, FileOperation operation, const std::string& path,
                       const std::string& more = {}) {
  call.send(
      {{"entry", entry_info(FileSession(call.exchange(), call.lease(), operation, path, more).entry())}});
}

void stat_file(ConnectCall& call) {
  answer_with_entry(call, FileOperation::stat, path_in(call.request()));
}

void make_dir(ConnectCall& call) {
  answer_with_entry(call, FileOperation::make_folder, path_in(call.request()));
}

void move_file(ConnectCall& call) {
  const Json message = call.request();
  answer_with_entry(call, FileOperation::move, named_path_in(message, "/source"),
                    named_path_in(message, "/destination"));
}

void remove_file(ConnectCall& call) {
  FileSession(call.exchange(), call.lease(), FileOperation::remove, named_path_in(call.request()))
      .next_line();
}

void list_dir(ConnectCall& call) {
  const Json message = call.request();
  FileSession session(call.exchange(), call.lease(), FileOperation::list, path_in(message),
                      text("{}", std::max(1, field_or(message, "/depth", 1))));
  // As text, a long list takes a tenth of the memory that it would as JSON values.
  std::string entries;
  while (const auto entry = session.next_line()) {
    entries.append(entries.empty() ? "" : ",").append(show_json(entry_info(*entry), -1));
    if (entries.size() > max_listing_size)
      throw Rejection(400, text("the list is over {}; list fewer levels", show_size(max_listing_size)));
  }
  call.exchange().reply_with(200, {{"Content-Type", "application/json"}},
                             text(R"({{"entries":[{}]}})", entries));
}

std::string watch_depth_in(const Json& message) {
  return field_or(message, "/recursive", false) ? "recursive" : "";
}

void watch_dir(ConnectCall& call) {
  const Json message = call.request();
  FileSession session(call.exchange(), call.lease(), FileOperation::watch, path_in(message),
                      watch_depth_in(message));
  session.entry();
  call.send({{"start", Json::object()}});
  for (;; call.wait_for(session, {{"keepalive", Json::object()}})) {
    while (const auto line = session.take_line())
      call.send({{"filesystem", event_info(*line, field_or(message, "/includeEntry", false))}});
    if (session.has_ended()) return;
  }
}

// A client without streams makes a watcher, and then asks it for its events now and again.
void create_watcher(ConnectCall& call) {
  const Json message = call.request();
  const std::string id = random_hex(8);
  RelayClient relay = RelayClient::start(
      call, {.request = file_request(FileOperation::watch, path_in(message), watch_depth_in(message)),
             .description = {{"includeEntry", field_or(message, "/includeEntry", false)}},
             .name = text("{}{}", watcher_prefix, id)});
  const std::string first = relay.next().value_or(ExecStream::Frame{}).data;
  parse_file_line(first.substr(0, first.find('\n')));
  call.send({{"watcherId", id}});
}

RelayClient selected_watcher(ConnectCall& call) {
  const auto id = field_or<std::string>(call.request(), "/watcherId", "");
  auto relay = is_command_name(id)
                   ? RelayClient::open(call, text("{}{}", watcher_prefix, id), RelayRole::controller)
                   : std::nullopt;
  if (!relay) throw Rejection(404, text("watcher with id {} not found", id));
  return std::move(*relay);
}

void get_watcher_events(ConnectCall& call) {
  RelayClient relay = selected_watcher(call);
  Json events = Json::array();
  for (const auto& spelled : split(relay.ask(ExecMessageType::request), '\n')) {
    if (const Json line = parse_file_line(spelled); line.contains("event"))
      events.push_back(event_info(line, relay.description().value("includeEntry", false)));
  }
  call.send({{"events", events}});
}

void remove_watcher(ConnectCall& call) {
  RelayClient relay = selected_watcher(call);
  // Events that nobody fetched could keep the relay from seeing the end.
  relay.ask(ExecMessageType::request);
  relay.ask(ExecMessageType::signal, text("{}", SIGKILL));
}

}  // namespace

std::vector<Route> e2b_filesystem_routes() {
  return {unary_route<stat_file>("/filesystem.Filesystem/Stat"),
          unary_route<make_dir>("/filesystem.Filesystem/MakeDir"),
          unary_route<move_file>("/filesystem.Filesystem/Move"),
          unary_route<remove_file>("/filesystem.Filesystem/Remove"),
          unary_route<list_dir>("/filesystem.Filesystem/ListDir"),
          stream_route<watch_dir>("/filesystem.Filesystem/WatchDir"),
          unary_route<create_watcher>("/filesystem.Filesystem/CreateWatcher"),
          unary_route<get_watcher_events>("/filesystem.Filesystem/GetWatcherEvents"),
          unary_route<remove_watcher>("/filesystem.Filesystem/RemoveWatcher")};
}

}  // namespace hive
