#include "api/console.h"

#include "api/console_files.h"

namespace hive {
namespace {

std::string_view console_file(std::string_view name) {
  const auto files = console_files();
  const auto file = std::ranges::find(files, name, &ConsoleFile::name);
  if (file == files.end()) throw Rejection(404, "the console has no such file");
  return file->content;
}

void serve_console_page(Exchange& exchange) {
  const std::string nonce = random_hex(16);
  const std::string policy = text(
      "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{}'; img-src 'self' data:; "
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
      nonce);
  exchange.reply_with(200,
                      {{"Content-Type", "text/html; charset=utf-8"}, {"Content-Security-Policy", policy}},
                      replace_all(std::string(console_file("index.html")), "{{nonce}}", nonce));
}

void serve_console_file(Exchange& exchange) {
  const StringMap types{{".js", "text/javascript"}, {".css", "text/css"}, {".svg", "image/svg+xml"}};
  const std::string& name = exchange.parameter("name");
  const std::string type = lookup(types, Path(name).extension().native()).value_or("text/plain");
  exchange.reply_with(200, {{"Content-Type", type + "; charset=utf-8"}}, console_file(name));
}

}  // namespace

std::vector<Route> console_routes() {
  return {{"GET", "/", serve_console_page, Route::Access::unchecked},
          {"GET", "/console/{name}", serve_console_file, Route::Access::unchecked}};
}

}  // namespace hive
