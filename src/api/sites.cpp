#include "api/sites.h"

#include <set>

#include "api/access.h"
#include "api/e2b/lifetime.h"
#include "api/e2b/opened_sandbox.h"
#include "sandbox/host/publish.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr const char* traffic_token_field = "e2b-traffic-access-token";

// Returns false if the name is not that of a sandbox's port.
bool serve_sandbox_port(int visitor, RequestHead& head, const std::string& pending, const std::string& name) {
  const size_t dash = name.find('-');
  const Port port = whole_number<Port>(name.substr(0, dash)).value_or(0);
  const auto record =
      dash != std::string::npos && port != 0 ? find_api_sandbox(name.substr(dash + 1)) : std::nullopt;
  if (!record) return false;
  // A sandbox that the operator has named is never public, because its name could be guessed.
  const ClientRecord client = load_client_record(*record);
  if (!client.is_public &&
      !is_same_secret(find_field(head.fields, traffic_token_field).value_or(""), client.traffic_token))
    throw Rejection(
        403, text("this sandbox's ports need its traffic token, in the header {}", traffic_token_field));
  remove_fields(head.fields, {traffic_token_field});
  OpenedSandbox opened = open_sandbox(*record, {});
  visit_port(visitor, head, pending, opened.lease, port);
  return true;
}

std::optional<Site> site_with_label(const std::string& label) {
  std::set<std::string> owners;
  for (const auto& name : names_in(sandboxes_folder())) {
    try {
      const auto record = find_api_sandbox(name);
      if (!record || record->environment.empty() || is_private(*record)) continue;
      if (!owners.insert(site_owner(*record)).second) continue;
      const Sandbox sandbox = describe_sandbox(*record, {});
      const Publishing& settings = sandbox.recipe.publishing;
      if (settings.port && site_label(sandbox) == label)
        return Site{name, site_owner(sandbox), label, *settings.port, settings.wake_on_visit};
    } catch (const Error&) {
      // A sandbox whose environment has left the config has no site.
    }
  }
  return std::nullopt;
}

}  // namespace

void serve_site(int visitor, RequestHead head, const std::string& pending, const std::string& name) {
  try {
    if (serve_sandbox_port(visitor, head, pending, name)) return;
    const auto site = site_with_label(name);
    if (!site) throw Rejection(404, "no sandbox is published under this host name");
    visit_site(visitor, head, pending, *site);
  } catch (const Rejection&) {
    throw;
  } catch (const Error&) {
    // The real reason may name paths, so only the operator gets to see it.
    report_current_exception();
    throw Rejection(502, "the sandbox could not be reached");
  }
}

}  // namespace hive
