#include "proxy/git/git_service.h"
#include "proxy/redactor.h"
#include "support/glob.h"

namespace hive {
namespace {

constexpr size_t max_lfs_request_size = size_t{1} << 20;
constexpr std::string_view lfs_part = "/info/lfs/";

// Returns where the repository's path ends and git's own part begins.
size_t end_of_repository(const std::string& path) {
  if (const size_t lfs = path.find(lfs_part); lfs != std::string::npos) return lfs;
  for (const std::string_view ending : {"/info/refs", "/git-upload-pack", "/git-receive-pack"}) {
    if (path.ends_with(ending)) return path.size() - ending.size();
  }
  return 0;
}

// Git shows the text of an error, and Git LFS its `message`.
void refuse_git(Call& call, const std::string& reason, bool is_lfs) {
  const std::string message = "hive-launch: " + printable(reason);
  call.reply(is_lfs ? WholeResponse{403, "application/vnd.git-lfs+json", show_json({{"message", message}})}
                    : WholeResponse{403, "text/plain", message + "\n"});
}

}  // namespace

bool GitService::serve_git(Call& call) {
  const Url& url = call.url();
  const auto is_its_origin = [&](const std::string& origin) {
    return has_same_origin(Url::parse(origin).value(), url);
  };
  const auto origin = std::ranges::find_if(spec_.origins, is_its_origin);
  if (origin == spec_.origins.end()) return false;
  // The operator's git is given this path, so only one that needs no tidying counts.
  const std::string path = url.rest.substr(0, url.rest.find('?'));
  const size_t end = end_of_repository(path);
  if (end == 0 || percent_decoded(path) != plain_path(url) || mentions(lower(path), "%2f")) return false;
  const auto location = GitLocation::parse(*origin + path.substr(0, end));
  if (!location) return false;
  const std::string part = path.substr(end);
  const std::string request = call.method() + " " + url.rest.substr(end);
  const bool is_push =
      request == "GET /info/refs?service=git-receive-pack" || request == "POST /git-receive-pack";
  const bool is_lfs = part.starts_with(lfs_part);
  if (!is_push && !is_lfs && request != "GET /info/refs?service=git-upload-pack" &&
      request != "POST /git-upload-pack")
    return false;

  if (const auto denial =
          coverage_.denial(location->repository(), is_push ? GitAccess::push : GitAccess::read)) {
    // A public repository needs no login, and the agent may have been given one of its own.
    const auto own_login = find_field(call.outgoing().head.fields, "authorization");
    const bool wants_ours = contains(placeholders_in(call.outgoing().head.fields), spec_.gh_placeholder);
    if (!wants_ours &&
        (!is_push || own_login || coverage_.access_to(location->repository()) == GitAccess::none))
      return false;
    record(call, *location, is_push ? "PUSH" : call.method(), *denial);
    refuse_git(call, *denial, is_lfs);
    return true;
  }
  call.authorise(url.destination, ChosenBy::operator_setting);
  if (is_lfs && refuse_lfs_writing(call, *location, part.substr(lfs_part.size()))) return true;
  is_push ? serve_push(call, *location) : serve_read(call, *location);
  return true;
}

void GitService::serve_read(Call& call, const GitLocation& location) {
  const std::string login = logins_.remote_for(location).login;
  if (login.empty()) {
    keyring_.serve(call);
    return;
  }
  set_credential_field(call.outgoing(), "Authorization", "Basic " + base64(login));
  protect_secrets(call.outgoing());
  record(call, location, call.method(), {});
  if (call.forward(ChosenBy::operator_setting) == 401) logins_.forget();
}

// The server would refuse an upload with the token that it gave for downloads, but would not say why.
bool GitService::serve_lfs_of_ssh(Call& call) {
  std::unique_lock lock(lfs_mutex_);
  const auto found = lfs_batch_urls_.find(call.url().without_login());
  if (found == lfs_batch_urls_.end()) return false;
  const GitLocation location = found->second;
  lock.unlock();
  return refuse_lfs_writing(call, location, "objects/batch");
}

// Returns false, and leaves the request to be served, if it only reads.
bool GitService::refuse_lfs_writing(Call& call, const GitLocation& location, const std::string& part) {
  const std::string request = call.method() + " " + part;
  bool reads =
      matches_any_glob({"GET objects/*", "GET objects/*/*", "GET locks", "POST locks/verify"}, request);
  if (request == "POST objects/batch") {
    const Json batch = parse_json(call.read_body(max_lfs_request_size));
    // Some servers ignore the case of a key, so the request is made anew from those that we know.
    Json known = Json::object();
    for (const char* key : {"operation", "objects", "transfers", "ref", "hash_algo"}) {
      if (batch.is_object() && batch.contains(key)) known[key] = batch[key];
    }
    replace_body(call.outgoing(), show_json(known, -1));
    reads = text_at(known, "/operation") == "download";
  }
  if (reads) return false;
  const std::string reason =
      "files in Git LFS cannot be scanned, so they are never pushed or locked from inside";
  record(call, location, call.method(), reason, "lfs");
  refuse_git(call, reason, true);
  return true;
}

void GitService::serve_push(Call& call, const GitLocation& location) {
  PushGate gate(spec_, coverage_, logins_, location);
  if (call.method() == "POST") {
    const std::string report = receive_push(call, location, gate, [&] { return call.read_piece(); });
    return call.reply({200, "application/x-git-receive-pack-result", report});
  }
  record(call, location, call.method(), {});
  std::string refs;
  try {
    refs = gate.advertisement();
  } catch (const Error& error) {
    logins_.forget();
    return refuse_git(call, Redactor(all_secrets()).redact(error.what()), false);
  }
  call.reply({200, "application/x-git-receive-pack-advertisement",
              pkt_line("# service=git-receive-pack\n").append(flush_packet) + refs});
}

}  // namespace hive
