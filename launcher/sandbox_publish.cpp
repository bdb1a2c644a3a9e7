#include "launcher/commands.h"
#include "launcher/listen.h"
#include "net/sockets.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/publish.h"

namespace hive {
namespace {

Site site_of(const Arguments& arguments, const std::string& name) {
  const Sandbox sandbox = describe_sandbox(name, arguments.flags);
  const Publishing& settings = sandbox.recipe.publishing;
  const auto port = arguments.value("port");
  if (!port && !settings.port)
    fail(Status::usage, "name the port that {} serves on, with --port or its environment's `port`", name);
  const auto slug = arguments.value("slug");
  return {name,
          site_owner(sandbox),
          slug ? parse_label(*slug) : site_label(sandbox),
          port ? parse_port(*port) : settings.port.value_or(0),
          settings.wake_on_visit && !arguments.has("no-wake"),
          slug.has_value()};
}

int publish(const Arguments& arguments) {
  std::ignore = arguments.operand(0, "a sandbox");
  std::vector<Site> sites;
  for (const auto& name : arguments.operands) {
    const Site site = site_of(arguments, name);
    if (const auto other = std::ranges::find(sites, site.label, &Site::label); other != sites.end())
      fail(Status::usage, "{} and {} would both be {}; publish one of them", other->sandbox, name,
           site.label);
    sites.push_back(site);
  }
  const Destination place = place_to_listen(arguments, usual_port(sites[0].label));
  if (!place.is_loopback())
    say(text("WARNING: whoever can reach {} can use what is published", place.show()));
  const Fd listener =
      listen_at_place(place, "choose another with --listen, or name all the sandboxes in one command");
  for (const Site& site : sites) {
    if (site.wakes || !find_sandbox(site.sandbox)) Lease::acquire(site.sandbox, arguments.flags);
    print(text("http://{}.localhost:{}/\n", site.label, local_port(listener.get())));
  }
  serve_sites(listener, sites);
}

}  // namespace

Subcommand sandbox_publish_command() {
  std::vector<FlagSpec> flags{
      {"port", "N", "the port that it serves on (default: its environment's)"},
      {"slug", "LABEL", "the host name's first label (default: its environment's, or an opaque one)"},
      {"listen", "[ADDRESS:]PORT",
       "where to serve (default: loopback, at a port that follows from the label)"},
      {"no-wake", "", "answer 503 while it is stopped"}};
  append(flags, acquiring_flags());
  return {"sandbox publish",
          "NAME... [OPTIONS]",
          "serve its port at a stable address, until interrupted",
          SIZE_MAX,
          false,
          flags,
          publish};
}

}  // namespace hive
