#include "api/hive/body.h"
#include "api/hive/messages.h"
#include "api/hive/own_program.h"
#include "api/hive/routes.h"
#include "kick/cancel.h"
#include "kick/follow.h"
#include "kick/history.h"
#include "kick/report.h"
#include "push/secrets.h"
#include "support/store.h"
#include "support/units.h"

namespace hive::v1 {
namespace {

constexpr size_t usual_listed_kicks = 200;
constexpr size_t max_listed_kicks = 10'000;
// A reader who has left a silent kick is noticed after this long.
constexpr std::chrono::seconds reader_check_interval{5};

Json named_kick(const Exchange& exchange) {
  const std::string& id = exchange.parameter("kick");
  if (auto kick = find_kick(id)) return std::move(kick->entry);
  throw Rejection(404, text("there is no kick '{}'", id.substr(0, 100)));
}

// A record does not keep the reports' content, so that is read from the workspace again. Only the kick knew
// all of its secrets, so a report that it rejected stays out.
Json with_reports(Json kick) {
  const auto workspace = kick["reports"].empty() ? std::nullopt : Folder::open(text_at(kick, "/workspace"));
  if (!workspace) return kick;
  for (Json& found : collect_reports(*workspace, held_forms(secrets_in(current_environment())))) {
    for (Json& noted : kick["reports"]) {
      if (noted["file"] == found["file"] && noted["valid"] == true) noted = found;
    }
  }
  return kick;
}

void list_kicks(Exchange& exchange) {
  const auto asked = exchange.query("limit");
  const size_t limit = asked ? parse_whole(*asked, 1, max_listed_kicks) : usual_listed_kicks;
  Json kicks = kick_history(exchange.query("agent"));
  kicks.get_ref<Json::array_t&>().resize(std::min(kicks.size(), limit));
  for (Json& kick : kicks) {
    for (Json& report : kick["reports"]) report.erase("report");
  }
  exchange.reply(200, kicks);
}

// The kick is a program of its own and not a copy of this process, which has the server's token in its
// memory.
void begin_kick(Exchange& exchange) {
  const Body body(exchange, {"agent", "repo", "prompt", "ref", "branch"});
  // The server's other flags are for sandboxes. They would outrank the agent's settings, and could widen
  // them.
  OwnCall call{"kick", operators_flags(exchange.settings(), {"config", "matrix", "deny"}),
               body.required_text("agent"), body.required_text("prompt")};
  call.flags.insert({{"repo", {body.required_text("repo")}}, {"prompt-file", {"-"}}, {"detach", {}}});
  body.copy_to(call.flags, {"ref", "branch"});
  Json kick = stored_kick(std::string(trim(run_own_program(call)))).entry;
  kick["messages"] = messages_so_far();
  exchange.reply(202, kick);
}

void show_kick(Exchange& exchange) {
  exchange.reply(200, with_reports(named_kick(exchange)));
}

bool has_reader_left(const Exchange& exchange) {
  std::vector<pollfd> watched{{exchange.socket(), POLLRDHUP, 0}};
  return wait_for_events(watched, Clock::now());
}

// A client can count only the bytes that it was sent, which are not those of the stored file. So reading
// always starts at the beginning.
void follow_transcript(Exchange& exchange) {
  const std::string id = text_at(named_kick(exchange), "/id");
  size_t unwanted = parse_whole(exchange.query("offset").value_or("0"), 0, INT64_MAX);
  exchange.begin_stream(200, {{"Content-Type", "text/plain; charset=utf-8"}});
  for (TranscriptPiece piece; !piece.result;) {
    piece = read_transcript(id, piece.next, deadline_after(reader_check_interval));
    if (piece.text.empty() && !piece.result && has_reader_left(exchange))
      throw Rejection(400, "the reader has left");
    const size_t skipped = std::min(unwanted, piece.text.size());
    unwanted -= skipped;
    if (skipped < piece.text.size()) exchange.send(std::string_view(piece.text).substr(skipped));
  }
}

void end_kick(Exchange& exchange) {
  const std::string id = text_at(named_kick(exchange), "/id");
  auto ended = cancel_kick(id);
  if (!ended) throw Rejection(409, text("the kick {} has ended already", id));
  exchange.reply(200, with_reports(std::move(*ended)));
}

}  // namespace

std::vector<Route> kick_routes() {
  return {{"GET", "/hive/v1/kicks", list_kicks},
          {"POST", "/hive/v1/kicks", begin_kick},
          {"GET", "/hive/v1/kicks/{kick}", show_kick},
          {"GET", "/hive/v1/kicks/{kick}/transcript", follow_transcript},
          {"POST", "/hive/v1/kicks/{kick}/cancel", end_kick}};
}

}  // namespace hive::v1
