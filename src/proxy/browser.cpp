#include "proxy/browser.h"

#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "net/socket_table.h"
#include "net/sockets.h"
#include "proxy/scopes.h"
#include "support/json.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr int max_browser_tabs = 3;
constexpr size_t max_browser_request_size = size_t{16} << 10;
constexpr Port first_unprivileged_port = 1024;

// The browser outlives the run, so it is not our child. BROWSER may be a list, and an entry may have arguments.
void start_browser(const std::string& url) {
  const Environment env = current_environment();
  const Strings choices = split(lookup(env, "BROWSER").value_or(""), ':');
  Strings argv = choices.empty() ? Strings{} : split(choices[0], ' ');
  if (argv.empty()) argv = {"xdg-open"};
  if (!mentions(argv[0], "/") && !find_program(argv[0], env))
    throw Rejection(502, text("{} is not installed; open the link by hand", argv[0]));
  std::erase(argv, "%s");
  argv.push_back(url);
  Child starter = fork_child([&] { return spawn({argv, env}, {.dies_with_parent = false}).release() > 0 ? 0 : 1; });
  starter.wait();
}

}  // namespace

LoginBrowser::LoginBrowser(const std::vector<HeldLogin>& logins, Visit visit) : visit_(std::move(visit)) {
  for (const HeldLogin& held : logins) append(hosts_, held.browser_hosts);
}

void LoginBrowser::await_callback(Port port) {
  const std::lock_guard lock(mutex_);
  if (contains(callback_ports_, port)) return;
  Fd listener;
  try {
    listener = listen_on(port);
  } catch (const Error&) {
    throw Rejection(502, text("port {} is taken on the host, so the login could not come back; free it", port));
  }
  callback_ports_.push_back(port);
  std::thread([visit = visit_, port, listener = std::move(listener)] {
    try {
      while (wait_readable({listener.get()})) {
        const Fd visitor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (visitor && peer_is_user(visitor.get(), ::geteuid())) visit(port, visitor);
      }
    } catch (const Error&) {
      // The run is ending.
    }
  }).detach();
}

void LoginBrowser::serve(Call& call) {
  const std::string spelling = text_at(parse_json(call.read_body(max_browser_request_size)), "/url");
  // A browser reads a backslash as a slash, and would then go to another host than we judged.
  const auto url = printable(spelling) == spelling && !mentions(spelling, "\\") ? Url::parse(spelling) : std::nullopt;
  const auto is_login_page = [&](const Url& page) {
    return page.is_secure && page.login.empty() && page.destination.port == 443 && contains(hosts_, page.destination.host);
  };
  if (!url || !is_login_page(*url)) throw Rejection(403, "the browser opens only for a first login, on the backend's own login hosts");
  const std::string_view query = query_of(url->rest);
  const auto named = form_value(query, "redirect_uri");
  const auto callback = named ? Url::parse(*named) : std::nullopt;
  const bool is_local = callback && callback->login.empty() && callback->destination.is_loopback() && callback->destination.port >= first_unprivileged_port;
  const std::string plain_query = percent_decoded(query);
  if ((named && !is_local && !(callback && is_login_page(*callback))) || plain_query.find("redirect_uri") != plain_query.rfind("redirect_uri"))
    throw Rejection(403, "a login must come back to this machine");
  call.authorise(url->destination, ChosenBy::backend);
  if (++opened_ > max_browser_tabs) throw Rejection(429, text("the browser opens {} times in a run; open the link by hand", max_browser_tabs));
  if (is_local && visit_) await_callback(callback->destination.port);
  start_browser(spelling);
  call.journal().record({"browser", url->destination.show(), "OPEN", url->rest.substr(0, url->rest.find('?'))});
  call.reply({.status = 200});
}

}  // namespace hive
