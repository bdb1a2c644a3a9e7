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
constexpr std::chrono::minutes callback_time{10};
constexpr const char* not_a_login =
    "the browser opens only for a first login, on the backend's own login page";
constexpr Port first_unprivileged_port = 1024;

// The browser outlives the run, so it is not our child. BROWSER may be a list, and an entry may have
// arguments.
void start_browser(const std::string& url) {
  const Environment env = current_environment();
  const Strings choices = split(lookup(env, "BROWSER").value_or(""), ':');
  Strings argv = choices.empty() ? Strings{} : split(choices[0], ' ');
  if (argv.empty()) argv = {"xdg-open"};
  if (!mentions(argv[0], "/") && !find_program(argv[0], env))
    throw Rejection(502, text("{} is not installed; open the link by hand", argv[0]));
  std::erase(argv, "%s");
  argv.push_back(url);
  Child starter = fork_child([&] {
    return spawn({argv, env}, {.dies_with_parent = false}).release() > 0 ? 0 : 1;
  });
  starter.wait();
}

}  // namespace

LoginBrowser::LoginBrowser(const std::vector<HeldLogin>& logins, Visit visit) : visit_(std::move(visit)) {
  for (const HeldLogin& held : logins) pages_.insert(held.login_pages.begin(), held.login_pages.end());
}

void LoginBrowser::await_callback(Port port) {
  const std::lock_guard lock(mutex_);
  if (callback_ports_.contains(port) && !has_passed(callback_ports_[port])) return;
  Fd listener;
  try {
    listener = listen_on(port);
  } catch (const Error&) {
    throw Rejection(502,
                    text("port {} is taken on the host, so the login could not come back; free it", port));
  }
  const Deadline end = callback_ports_[port] = deadline_after(callback_time);
  std::thread([visit = visit_, port, end, listener = std::move(listener)] {
    try {
      while (wait_readable({listener.get()}, end)) {
        const Fd visitor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (visitor && peer_is_user(visitor.get(), ::geteuid())) visit(port, visitor);
      }
    } catch (const Error&) {
      // The run is ending.
    }
  }).detach();
}

// The browser has the operator's cookies, so it must show only this CLI's own request for consent. Returns
// the port on which that comes back, unless the vendor shows a code instead.
std::optional<Port> LoginBrowser::callback_port_of(const Url& page) const {
  const auto is_plain = [](const Url& url) {
    return url.is_secure && url.login.empty() && url.destination.port == 443;
  };
  const std::string_view query = query_of(page.rest);
  const auto only_value = [&, decoded = lower(percent_decoded(query))](const char* name) {
    return decoded.find(name) == decoded.rfind(name) ? form_value(query, name).value_or("") : "";
  };
  const auto client =
      lookup(pages_, text("https://{}{}", page.destination.host, page.rest.substr(0, page.rest.find('?'))));
  if (!is_plain(page) || client != only_value("client_id")) throw Rejection(403, not_a_login);
  const auto callback = Url::parse(only_value("redirect_uri"));
  if (callback && callback->login.empty() && callback->destination.is_loopback() &&
      callback->destination.port >= first_unprivileged_port)
    return callback->destination.port;
  const auto is_on_its_host = [&](const auto& known) {
    return known.first.starts_with(text("https://{}/", callback->destination.host));
  };
  if (!callback || !is_plain(*callback) || std::ranges::none_of(pages_, is_on_its_host))
    throw Rejection(403, "a login must come back to this machine");
  return std::nullopt;
}

void LoginBrowser::serve(Call& call) {
  const std::string spelling = text_at(parse_json(call.read_body(max_browser_request_size)), "/url");
  // A browser reads a backslash as a slash, and cuts a URL at its `#`, so it would open something else than
  // we judged.
  const auto url = printable(spelling) == spelling && spelling.find_first_of("\\#") == std::string::npos
                       ? Url::parse(spelling)
                       : std::nullopt;
  if (!url) throw Rejection(403, not_a_login);
  const std::optional<Port> callback_port = callback_port_of(*url);
  call.authorise(url->destination, ChosenBy::backend);
  if (++opened_ > max_browser_tabs)
    throw Rejection(429,
                    text("the browser opens {} times in a run; open the link by hand", max_browser_tabs));
  if (callback_port && visit_) await_callback(*callback_port);
  start_browser(spelling);
  call.journal().record(
      {"browser", url->destination.show(), "OPEN", url->rest.substr(0, url->rest.find('?'))});
  call.reply({.status = 200});
}

}  // namespace hive
