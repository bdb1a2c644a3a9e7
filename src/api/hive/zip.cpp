#include <fcntl.h>
#include <unistd.h>

#include "api/hive/messages.h"
#include "api/hive/routes.h"
#include "api/hive/sandboxes.h"
#include "ipc/tree_stream.h"
#include "sandbox/host/transfer.h"
#include "support/files.h"
#include "support/units.h"

namespace hive::v1 {
namespace {

// The temporary folder may be in memory, so the file is in the state folder. It has no name, so a kill leaves
// nothing behind.
Fd spool_file() {
  const Path path = user_folders(current_environment()).state / ("spool-" + random_hex(8));
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) fail_to_write(path);
  ::unlink(path.c_str());
  return file;
}

std::string folder_asked_for(const Exchange& exchange) {
  std::string folder = exchange.query("path").value_or(".");
  if (contains(folder, '\0')) fail(Status::usage, "the path holds a NUL character; remove it");
  return folder;
}

// The archive is complete before the answer begins, so that a failure gets a status and a message.
void export_archive(Exchange& exchange) {
  const SandboxRecord record = named_sandbox(exchange);
  const std::string folder = folder_asked_for(exchange);
  const Fd archive = spool_file();
  Lease lease = Lease::acquire_again(record);
  if (const int status = export_zip(lease, folder, archive, default_tree_size); status != 0)
    throw AlreadySaid(static_cast<Status>(status));
  check(::lseek(archive.get(), 0, SEEK_SET), "read the archive again");
  exchange.begin_stream(200, {{"Content-Type", "application/zip"},
                              {"Content-Disposition", text("attachment; filename=\"{}.zip\"", record.name)}});
  pass_all(archive.get(), [&](std::string_view piece) { exchange.send(piece); });
}

Fd spooled_body(Exchange& exchange) {
  const auto check_size = [](std::uint64_t size) {
    if (size > default_tree_size)
      throw Rejection(413, text("an archive may have {}; `hive-launch sandbox import --max-size` takes more",
                                show_size(default_tree_size)));
  };
  check_size(whole_number<std::uint64_t>(exchange.header("content-length").value_or("")).value_or(0));
  Fd file = spool_file();
  std::uint64_t size = 0;
  exchange.read_body([&](std::string_view piece) {
    check_size(size += piece.size());
    if (!try_write_all(file.get(), piece)) fail_to_write(user_folders(current_environment()).state);
  });
  return file;
}

void import_archive(Exchange& exchange) {
  const SandboxRecord record = named_sandbox(exchange);
  const std::string folder = folder_asked_for(exchange);
  const Fd archive = checked_zip(fd_path(spooled_body(exchange).get()), default_tree_size);
  Lease lease = Lease::acquire_again(record);
  if (const int status = import_zip(lease, archive, folder, default_tree_size); status != 0)
    throw AlreadySaid(static_cast<Status>(status));
  reply_done(exchange);
}

}  // namespace

std::vector<Route> zip_routes() {
  return {{"GET", "/hive/v1/sandboxes/{name}/zip", export_archive},
          {"POST", "/hive/v1/sandboxes/{name}/zip", import_archive}};
}

}  // namespace hive::v1
