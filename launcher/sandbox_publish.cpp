#include "launcher/commands.h"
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
  return {name, site_owner(sandbox), slug ? parse_label(*slug) : site_label(sandbox),
          port ? parse_port(*port) : settings.port.value_or(0),
          settings.wake_on_visit && !arguments.has("no-wake")};
}

Fd listen_as_asked(const Arguments& arguments, Port usual) {
  const std::string asked = arguments.value("listen").value_or("127.0.0.1");
  const bool is_port = asked.find_first_not_of("0123456789") == std::string::npos;
  const auto place = Destination::parse(is_port ? "127.0.0.1:" + asked : asked, usual);
  const auto address =
      place ? Address::parse(place->host == "localhost" ? "127.0.0.1" : place->host) : std::nullopt;
  if (!place || !address || !address->is_v4())
    fail(Status::usage, "--listen takes a port, an IPv4 address, or ADDRESS:PORT");
  if (!address->is_loopback())
    say(text("WARNING: whoever can reach {} can use what is published", place->show()));
  try {
    return listen_on(place->port, SOCK_STREAM, address->v4_number());
  } catch (const Error& error) {
    fail(Status::usage, "cannot {}; choose another with --listen, or name all the sandboxes in one command",
         error.what());
  }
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
  const Fd listener = listen_as_asked(arguments, usual_port(sites[0].label));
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
