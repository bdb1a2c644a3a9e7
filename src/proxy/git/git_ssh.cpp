#include <sys/socket.h>
#include <unistd.h>

#include "proxy/git/git_service.h"
#include "proxy/relay.h"

namespace hive {
namespace {

constexpr size_t max_ssh_request_size = 8192;
// The operator may have to touch a security key.
constexpr std::chrono::minutes ssh_login_timeout{2};
constexpr std::chrono::minutes pack_timeout{10};
constexpr Port ssh_port = 22;

struct SshRequest {
  std::string program;
  GitLocation location;
  // Git LFS says here whether it wants to download or to upload.
  std::string operation;
};

// The command is PROGRAM PATH [OPERATION], and git puts the path in quotes.
SshRequest parse_ssh_request(const Json& request) {
  const Strings words = split(text_at(request, "/command"), ' ');
  std::string path = words.size() >= 2 ? words[1] : "";
  if (path.size() > 2 && path.starts_with('\'') && path.ends_with('\''))
    path = path.substr(1, path.size() - 2);
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || mentions("._-/~+@", {&c, 1});
  };
  const auto is_dots = [](const std::string& name) {
    return name.find_first_not_of('.') == std::string::npos;
  };
  const auto location = GitLocation::parse(text("{}:{}", text_at(request, "/host"), path));
  if (!location || location->transport != GitLocation::Transport::ssh || location->path != path ||
      words.size() > 3 || !std::ranges::all_of(path, is_plain) ||
      std::ranges::any_of(split(path, '/'), is_dots))
    throw Rejection(403, "only git's own commands go over ssh from here, and only with a plain path");
  return {words[0], *location, words.size() == 3 ? words[2] : ""};
}

}  // namespace

// The operator's own config applies, but nothing of theirs is forwarded, and nobody is there to answer a
// prompt.
Command GitService::ssh_command(const GitLocation& location, const std::string& program,
                                const std::string& more) const {
  Command command{logins_.ssh_command(), current_environment()};
  append(command.argv, Strings{"-a", "-x", "-T", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "-o",
                               "SendEnv=GIT_PROTOCOL"});
  if (location.destination.port != 0)
    append(command.argv, Strings{"-p", text("{}", location.destination.port)});
  command.argv.push_back((location.login.empty() ? "" : location.login + "@") + location.destination.host);
  command.argv.push_back(text("{} '{}'{}", program, replace_all(location.path, "'", R"('\'')"), more));
  command.env.erase("GIT_PROTOCOL");
  return command;
}

void GitService::serve_ssh(Call& call) {
  const Json fields = parse_json(call.read_body(max_ssh_request_size));
  const SshRequest request = parse_ssh_request(fields);
  const bool is_push = request.program == "git-receive-pack";
  const bool is_lfs = request.program == "git-lfs-authenticate";
  // Git LFS tries git-lfs-transfer first, and goes on without it.
  if (!is_push && !is_lfs && request.program != "git-upload-pack")
    throw Rejection(403, "this command does not go over ssh from here");
  auto denial = coverage_.denial(request.location.repository(), is_push ? GitAccess::push : GitAccess::read);
  const GitLocation location = denial ? request.location : coverage_.ssh_location(request.location);
  const Destination server{lower(location.destination.host),
                           location.destination.port == 0 ? ssh_port : location.destination.port};
  const auto watch = denial ? nullptr : call.authorise_and_watch(server, ChosenBy::operator_setting);
  record(call, location, "SSH", denial.value_or(""), request.program);
  if (denial) throw Rejection(403, *denial);
  // Before each push, Git LFS asks to upload. With a token for downloads it can still see that it need not.
  if (is_lfs) return authenticate_lfs(call, location);
  if (!is_push) return relay_upload_pack(call, location, text_at(fields, "/protocol"));
  PushGate gate(spec_, coverage_, logins_, location);
  const std::string refs = gate.advertisement();
  Stream& client = call.take_over();
  client.send(refs, deadline_after(pack_timeout));
  const auto next_piece = [&] {
    if (client.input().empty()) client.try_receive(deadline_after(pack_timeout));
    return std::exchange(client.input(), {});
  };
  client.send(receive_push(call, location, gate, next_piece), deadline_after(pack_timeout));
}

void GitService::relay_upload_pack(Call& call, const GitLocation& location, const std::string& protocol) {
  Command command = ssh_command(location, "git-upload-pack");
  if (protocol == "version=2") command.env["GIT_PROTOCOL"] = protocol;
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a connection");
  Stream server{Fd(ends[0])};
  Fd theirs(ends[1]);
  const Fd complaints = memory_file("");
  Child ssh = spawn(command, {.stdio = {theirs.get(), theirs.get(), complaints.get()}});
  theirs.reset();
  // The server speaks first, so until then a failure can still be explained.
  if (!server.try_receive(deadline_after(ssh_login_timeout))) {
    ssh.wait_until(deadline_after(head_timeout));
    ::lseek(complaints.get(), 0, SEEK_SET);
    throw Rejection(502, text("your ssh failed: {}",
                              trim(replace_all(replace_all(read_some(complaints.get()), "\r", ""), "\n", " "))
                                  .substr(0, 1000)));
  }
  Traffic& traffic = call.journal().allowed("ssh to " + location.destination.host, Journal::other_hosts);
  relay(call.take_over(), server, traffic);
}

// The server answers with a URL and a token for it. The proxy keeps the token, like any other.
void GitService::authenticate_lfs(Call& call, const GitLocation& location) {
  const Captured answer =
      capture(ssh_command(location, "git-lfs-authenticate", " download"), ssh_login_timeout);
  Json grant = parse_json(answer.out);
  const auto url = Url::parse(text_at(grant, "/href"));
  if (!answer.ok() || !url)
    throw Rejection(
        502, answer.ok() ? "the server gave Git LFS no URL" : "your ssh failed: " + answer.complaint());
  if (url->is_secure && !can_sign_for_(url->destination))
    throw Rejection(403,
                    text("this repository's LFS files are on {}; start again with --git-repo for it there",
                         url->destination.host));
  Credential credential{
      .name = lfs_credential,
      .scopes = {{url->without_login(),
                  {"POST /objects/batch", "GET /objects/**", "GET /locks", "POST /locks/verify"},
                  true}},
      .fix = "files in Git LFS are never pushed from inside"};
  const Json headers = field_of(grant, "/header");
  for (const auto& header : headers.items()) {
    const std::string value = text_at(header.value(), "");
    if (is_command_name(header.key()) && printable(value) == value) credential.headers[header.key()] = value;
  }
  keyring_.add(std::move(credential));
  {
    const std::lock_guard lock(lfs_mutex_);
    lfs_batch_urls_.insert_or_assign(url->without_login() + "/objects/batch", location);
  }
  // Without a field of this name, Git LFS would ask for a password.
  grant.update(
      {{"href", url->without_login()}, {"header", {{"Authorization", "Bearer held-by-hive-launch"}}}});
  call.take_over().send(show_json(grant, -1), deadline_after(head_timeout));
}

}  // namespace hive
