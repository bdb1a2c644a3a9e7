#include "api/e2b/fields.h"
#include "api/e2b/file_session.h"
#include "api/e2b/gunzip.h"
#include "api/e2b/multipart.h"
#include "api/e2b/opened_sandbox.h"
#include "api/e2b/routes.h"
#include "net/url.h"
#include "sandbox/host/status.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr std::uint64_t max_upload_size = std::uint64_t{10} << 30;
constexpr size_t max_uploaded_files = 10'000;

OpenedSandbox open_for_transfer(const Exchange& exchange, std::string_view operation) {
  const SandboxRecord record =
      exchange.query("signature") ? sandbox_of_signed_url(exchange, operation) : authorised_sandbox(exchange);
  check_user(exchange);
  return open_sandbox(record, exchange.settings().flags);
}

void download_file(Exchange& exchange) {
  const OpenedSandbox opened = open_for_transfer(exchange, "read");
  FileSession session(exchange, opened.lease, FileOperation::read, exchange.query("path").value_or(""));
  const std::string name = Path(text_at(session.entry(), "/path")).filename();
  // A signed URL can be opened in a browser, at the console's origin, so a file is never a page.
  exchange.begin_stream(200,
                        {{"Content-Type", "application/octet-stream"},
                         {"Content-Disposition", "attachment; filename*=UTF-8''" + percent_encoded(name)}});
  session.pass_content([&](std::string_view piece) { exchange.send(piece); });
}

void read_upload(Exchange& exchange, const Sink& sink) {
  std::uint64_t size = 0;
  const auto check_size = [](std::uint64_t bytes) {
    if (bytes > max_upload_size)
      throw Rejection(413, text("an upload may have {}", show_size(max_upload_size)));
  };
  check_size(exchange.head().body_size.value_or(0));
  const Sink limited = [&](std::string_view piece) {
    check_size(size += piece.size());
    sink(piece);
  };
  const std::string encoding = lower(exchange.header("content-encoding").value_or("identity"));
  if (encoding == "identity") return exchange.read_body(limited);
  if (encoding != "gzip") throw Rejection(415, "an upload may only be encoded with gzip");
  Gunzip gunzip(limited);
  exchange.read_body([&](std::string_view piece) { gunzip.feed(piece); });
  gunzip.finish();
}

void upload_files(Exchange& exchange) {
  const OpenedSandbox opened = open_for_transfer(exchange, "write");
  for (const auto& field : exchange.head().fields) {
    if (lower(field.first).starts_with("x-metadata-"))
      throw Rejection(400, "hive-launch does not support metadata on files; leave it out");
  }
  Json written = Json::array();
  std::unique_ptr<FileSession> session;
  const MultipartParser::Handlers file{
      .begin =
          [&](const std::string& name) {
            // A path in the URL outranks the form's, so that a signature binds the upload to that path.
            const std::string path = exchange.query("path").value_or(name);
            if (path.empty()) throw Rejection(400, "name the file to write, with ?path=");
            if (written.size() == (exchange.query("path") ? 1 : max_uploaded_files))
              throw Rejection(
                  400, text("an upload may have {} files, and one if it has ?path=", max_uploaded_files));
            session = std::make_unique<FileSession>(exchange, opened.lease, FileOperation::write, path);
          },
      .content = [&](std::string_view piece) { session->write(piece); },
      .end =
          [&] {
            session->end_input();
            const Path path = text_at(session->entry(), "/path");
            session->next_line();
            written.push_back({{"name", path.filename()}, {"type", "file"}, {"path", path}});
          }};
  const std::string type = exchange.header("content-type").value_or("");
  if (lower(type).starts_with("multipart/form-data")) {
    MultipartParser parser(type, file);
    read_upload(exchange, [&](std::string_view piece) { parser.feed(piece); });
    parser.finish();
  } else {
    file.begin("");
    read_upload(exchange, file.content);
    file.end();
  }
  if (written.empty()) throw Rejection(400, "the form has no part named `file`");
  exchange.reply(200, written);
}

// Asking does not count as activity, and resumes nothing.
void check_health(Exchange& exchange) {
  const SandboxRecord record = authorised_sandbox(exchange);
  if (sandbox_status(record)["state"] != "running") throw sandbox_not_running(record.name);
}

}  // namespace

std::vector<Route> e2b_transfer_routes() {
  return {{"GET", "/files", download_file, Route::Access::unchecked},
          {"POST", "/files", upload_files, Route::Access::unchecked},
          {"GET", "/health", check_health, Route::Access::unchecked}};
}

}  // namespace hive
