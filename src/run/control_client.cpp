#include "run/control_client.h"

#include <sys/socket.h>

#include "ipc/channel.h"
#include "run/log.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_answer_size = size_t{256} << 10;
constexpr std::chrono::seconds status_timeout{3};

// A run that turns us away counts as one that does not answer, so that it does not hide the others.
std::optional<Json> status_from(const ControlClient& client) {
  try {
    return client.ask({{"request", "status"}}, status_timeout);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<ControlClient> ControlClient::connect(const UserFolders& folders, const std::string& run) {
  Fd socket = connect_to(folders.state / "control" / run);
  return socket ? std::optional(ControlClient(std::move(socket))) : std::nullopt;
}

std::optional<Json> ControlClient::receive() const {
  std::string packet(max_answer_size, '\0');
  ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), 0);
  // A run that turns us away leaves our request unread, and that is reported before its answer.
  if (size < 0 && errno == ECONNRESET) size = ::recv(socket_.get(), packet.data(), packet.size(), 0);
  return size > 0 ? std::optional(parse_json({packet.data(), static_cast<size_t>(size)})) : std::nullopt;
}

std::optional<Json> ControlClient::ask(const Json& request, Duration timeout) const {
  const std::string packet = show_json(request, -1);
  ::send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
  auto answer = wait_readable({socket_.get()}, deadline_after(timeout)) ? receive() : std::nullopt;
  if (answer && answer->contains("error"))
    fail(static_cast<Status>(answer->value("status", exit_code(Status::refused))), "{}",
         text_at(*answer, "/error"));
  return answer;
}

std::vector<Json> runs_under_way(const UserFolders& folders) {
  std::vector<Json> runs;
  for (const auto& id : names_in(folders.state / "control")) {
    const auto client = ControlClient::connect(folders, id);
    auto status = client ? status_from(*client) : std::nullopt;
    if (client && !status && ControlClient::connect(folders, id)) {
      const auto log = find_log(log_folder(folders), id);
      status = log ? first_event_of(*log) : Json::object();
      status->update({{"run", id}, {"stopped", true}});
    }
    if (!status) continue;
    // An earlier version names only the folder that it started in.
    status->emplace("workspace", text_at(*status, "/cwd"));
    runs.push_back(std::move(*status));
  }
  std::ranges::stable_sort(runs, {}, [](const Json& run) { return run.value("time", std::int64_t{0}); });
  return runs;
}

std::vector<Grant> grants_in_sandbox(const UserFolders& folders, const std::string& sandbox) {
  std::vector<Grant> grants;
  for (const Json& run : runs_under_way(folders)) {
    if (text_at(run, "/sandbox") != sandbox || run.value("attached", false)) continue;
    for (const Json& request : run.value("proxy_grants", Json::array())) grants.push_back(grant_in(request));
  }
  return grants;
}

Json request_for(const Grant& grant) {
  return {{"request", grant.allows ? "allow" : "deny"},
          {"kind", grant_kind_names.name(grant.kind)},
          {"value", grant.value}};
}

Grant grant_in(const Json& request) {
  return {text_at(request, "/request") == "allow", grant_kind_names.parse(text_at(request, "/kind")),
          text_at(request, "/value")};
}

}  // namespace hive
