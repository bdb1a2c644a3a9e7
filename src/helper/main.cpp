// hive-launch-helper does the jobs for which the static launcher lacks the libraries. Each run does one job,
// on standard input and output.

#include <unistd.h>

#include <clocale>

#include "helper/web.h"
#include "helper/zip.h"
#include "support/error.h"
#include "support/json.h"
#include "support/units.h"

namespace hive {
namespace {

void do_job(const Strings& words) {
  const std::string job = words.size() == 2 ? words[0] : "";
  if (job == "zip" || job == "unzip")
    return (job == "zip" ? zip : unzip)(STDIN_FILENO, STDOUT_FILENO, parse_whole(words[1], 1, UINT64_MAX));
  if (job == "sign") return write_all(STDOUT_FILENO, sign(read_all(STDIN_FILENO, SIZE_MAX), words[1]));
  if (words != Strings{"request"}) fail(Status::usage, "this program is started by hive-launch");
  write_all(STDOUT_FILENO, show_json(send_request(parse_json(read_all(STDIN_FILENO, SIZE_MAX)))));
}

}  // namespace

}  // namespace hive

int main(int argc, char** argv) {
  try {
    // libarchive converts names to the locale's encoding.
    std::ignore = std::setlocale(LC_CTYPE, "C.UTF-8");
    hive::do_job({argv + std::min(argc, 1), argv + argc});
    return 0;
  } catch (...) {
    return hive::report_current_exception();
  }
}
