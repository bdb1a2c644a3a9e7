#include "sandbox/host/publish.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/last_response.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/start_command.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_visitors = 256;
constexpr std::chrono::seconds head_timeout{10};

RequestHead read_head(int visitor, std::string& pending) {
  for (const Deadline last = deadline_after(head_timeout);;) {
    if (auto head = take_request_head(pending)) return std::move(*head);
    const std::string more = wait_readable({visitor}, last) ? read_some(visitor) : "";
    if (more.empty()) throw Rejection(408, "the request did not come in time");
    pending += more;
  }
}

std::string host_of(const RequestHead& head) {
  const auto field =
      std::ranges::find(head.fields, "host", [](const auto& pair) { return lower(pair.first); });
  return field == head.fields.end() ? "" : field->second;
}

// The daemon starts its log afresh at each start.
std::int64_t last_used(const SandboxRecord& record) {
  struct stat info {};
  return ::stat(record.log().c_str(), &info) == 0 ? nanoseconds(info.st_mtim) : 0;
}

std::optional<SandboxRecord> find_owned(const std::string& name, const Site& site) {
  try {
    auto record = name.starts_with('.') ? std::nullopt : find_sandbox(name);
    if (record && site_owner(*record) == site.owner && (name == site.sandbox || !is_private(*record)))
      return record;
  } catch (const Error&) {
    if (name == site.sandbox) throw;  // Another sandbox's damaged record must not take the site down.
  }
  return std::nullopt;
}

Lease lease_for_visit(const Site& site) {
  // A visit never makes a sandbox, so it cannot bring back one that was destroyed.
  const auto record = sandbox_for_site(site);
  if (!record) throw Rejection(404, "this address has no sandbox at present");
  if (auto lease = Lease::attach(describe_sandbox(*record, {}))) return std::move(*lease);
  if (!site.wakes) throw Rejection(503, "this sandbox is stopped, and a visit does not wake it");
  return Lease::acquire_again(*record);
}

// Only one request is forwarded from each connection, because a reverse proxy may reuse the connection for
// another tenant's host.
void upload(int visitor, const RequestHead& head, const std::string& pending, int to) {
  write_all(to, forwarded_head(head, head.target, host_of(head), ""));
  std::uint64_t left = head.body_size.value_or(UINT64_MAX);
  for (std::optional<std::string> more = pending; more; more = read_now(visitor)) {
    const std::string_view body = std::string_view(*more).substr(0, left);
    write_all(to, body);
    left -= body.size();
  }
}

// The start command's output may hold anything, so only the operator gets to see it.
std::string why_unanswered(const SandboxRecord& record, Port port, const Outcome& dial) {
  auto failure = start_failure(record);
  // The daemon may hear of the failure a moment after the dial did.
  for (const Deadline last = deadline_after(std::chrono::seconds(2));
       !failure && dial.status == exit_code(Status::refused) && !has_passed(last);
       failure = start_failure(record))
    ::usleep(10'000);
  const std::string silence = text("nothing in the sandbox answers on port {}", port);
  return failure ? text("{}: its start command failed with status {}", silence, failure->status) : silence;
}

void serve_visitor(int visitor, const std::vector<Site>& sites) {
  std::string pending;
  const RequestHead head = read_head(visitor, pending);
  const std::string host = lower(host_of(head));
  const auto site = std::ranges::find(sites, host.substr(0, host.find_first_of(".:")), &Site::label);
  if (site == sites.end()) throw Rejection(404, "no sandbox is published under this host name");
  visit_site(visitor, head, pending, *site);
}

int run_visitor_process(const Fd& visitor, const std::vector<Site>& sites) {
  close_all_except({visitor.get()});
  die_with_parent();
  try {
    serve_visitor(visitor.get(), sites);
  } catch (const Rejection& rejection) {
    write_all(visitor.get(), rejection_response(rejection));
  } catch (const Error&) {
    // The real reason may name paths, so only the operator gets to see it.
    write_all(visitor.get(), rejection_response({502, "the sandbox could not be reached"}));
    throw;
  }
  // Closing a socket with unread input resets the connection, and the visitor could lose the answer.
  ::shutdown(visitor.get(), SHUT_WR);
  for (const Deadline last = deadline_after(std::chrono::seconds(2));
       !has_passed(last) && wait_readable({visitor.get()}, last);) {
    if (!read_now(visitor.get())) break;
  }
  return 0;
}

}  // namespace

std::string site_owner(const SandboxRecord& record) {
  return pack(record.environment.empty() ? Strings{record.name} : Strings{record.environment, record.tenant});
}

void keep_private(const SandboxRecord& record) {
  write_file(record.folder / "private", "");
}

bool is_private(const SandboxRecord& record) {
  return read_file(record.folder / "private").has_value();
}

std::optional<SandboxRecord> sandbox_for_site(const Site& site) {
  auto best = find_owned(site.sandbox, site);
  if (best && (site.is_pinned || best->environment.empty() || is_locked(best->run_folder()))) return best;
  const auto rank = [&](const SandboxRecord& record) {
    return std::tuple(is_locked(record.run_folder()), record.name == site.sandbox, last_used(record));
  };
  for (const auto& name : names_in(sandboxes_folder())) {
    auto other = find_owned(name, site);
    if (other && (!best || rank(*other) > rank(*best))) best = std::move(other);
  }
  return best;
}

std::string site_label(const Sandbox& sandbox) {
  const std::string& slug = sandbox.recipe.publishing.slug;
  if (!slug.empty() && sandbox.tenant.empty()) return slug;
  // The salt is random, so that nobody can work out the address of a tenant from its name.
  const Path folder = user_folders(current_environment()).state / "publish";
  const Fd lock = lock_folder(folder);
  if (!read_file(folder / "salt")) replace_file(folder / "salt", random_hex(16));

  const std::string opaque =
      digest(read_file(folder / "salt").value_or("") + site_owner(sandbox)).substr(0, 16);
  return slug.empty() ? "s" + opaque : text("{}-{}", slug.substr(0, 46), opaque);
}

Port usual_port(const std::string& label) {
  return static_cast<Port>(20000 + std::stoul(digest(label).substr(0, 6), nullptr, 16) % 10000);
}

void visit_port(int visitor, const RequestHead& head, const std::string& pending, Lease& lease, Port port) {
  Pipe request = make_pipe();
  const Child uploader = fork_child([&] {
    die_with_parent();
    close_all_except({visitor, request.write.get()});
    upload(visitor, head, pending, request.write.get());
    return 0;
  });
  request.write.reset();
  LastResponse response(head);
  const auto answer = [&](std::string_view more) { write_all(visitor, response.feed(more)); };
  const Outcome outcome = lease.run(ExecRequest::of(ExecRequest::Kind::dial, {text("{}", port)}),
                                    {request.read.get(), answer, [](std::string_view) {}});
  if (!response.has_final_head()) throw Rejection(502, why_unanswered(lease.sandbox(), port, outcome));
}

void visit_site(int visitor, const RequestHead& head, const std::string& pending, const Site& site) {
  Lease lease = lease_for_visit(site);
  visit_port(visitor, head, pending, lease, site.port);
}

void serve_sites(const Fd& listener, const std::vector<Site>& sites) {
  for (size_t visitors = 0;;) {
    while (visitors > 0 && ::waitpid(-1, nullptr, visitors < max_visitors ? WNOHANG : 0) > 0) --visitors;
    if (!wait_readable({listener.get()},
                       visitors > 0 ? deadline_after(std::chrono::seconds(1)) : std::nullopt))
      continue;
    const Fd visitor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!visitor) continue;
    fork_child([&] { return run_visitor_process(visitor, sites); }).release();
    ++visitors;
  }
}

}  // namespace hive
