#include "verify/report.h"

#include "support/json.h"

namespace hive {
namespace {

std::string verdict(const Trial& trial) {
  if (!trial.ran) return "not run";
  return trial.failed() ? "FAIL" : "pass";
}

std::string xml(std::string_view value) {
  // The round trip through JSON replaces bytes that are not UTF-8.
  std::string out = parse_json(show_json(printable(value))).get<std::string>();
  for (const auto& [from, to] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    out = replace_all(out, from, to);
  }
  return out;
}

}  // namespace

std::string trials_as_text(const std::vector<Trial>& trials) {
  Strings checks;
  for (const Trial& trial : trials) {
    for (const Finding& finding : trial.findings) append_unique(checks, finding.check);
  }
  std::vector<Strings> table{{""}, {""}};
  for (const auto& check : checks) table.push_back({check});
  table.push_back({"result"});
  std::string remarks;
  for (const Trial& trial : trials) {
    if (!trial.remark.empty())
      remarks += text("{}: {}: {}\n", trial.backend, verdict(trial), printable(trial.remark));
    if (!trial.ran) continue;
    table[0].push_back(trial.backend);
    table[1].push_back(trial.form);
    for (size_t i = 0; i < checks.size(); ++i) {
      const auto found = std::ranges::find(trial.findings, checks[i], &Finding::check);
      table[i + 2].push_back(found == trial.findings.end() ? "-" : found->result);
    }
    table.back().push_back(verdict(trial));
  }
  return checks.empty() ? remarks : columns(table) + (remarks.empty() ? "" : "\n" + remarks);
}

std::string trials_as_json(const std::vector<Trial>& trials, Mode mode) {
  Json all = Json::array();
  for (const Trial& trial : trials) {
    Json checks = Json::object();
    for (const Finding& finding : trial.findings) {
      checks[finding.check] = {{"result", lower(finding.result)}, {"ok", !finding.failed}};
    }
    all.push_back({{"backend", trial.backend},
                   {"mode", mode_names.name(mode)},
                   {"form", trial.form},
                   {"result", lower(verdict(trial))},
                   {"remark", trial.remark},
                   {"checks", checks}});
  }
  return show_json(all) + "\n";
}

std::string trials_as_junit(const std::vector<Trial>& trials, Mode mode) {
  std::string out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const Trial& trial : trials) {
    const std::string suite = xml(text("{}.{}.{}", trial.backend, mode_names.name(mode), trial.form));
    const std::vector<Finding> findings = trial.ran ? trial.findings : std::vector<Finding>{{"launch", "-"}};
    out += text("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n", suite, findings.size(),
                std::ranges::count_if(findings, &Finding::failed));
    for (const Finding& finding : findings) {
      std::string inner = text("<system-out>{}</system-out>", finding.result);
      if (finding.failed)
        inner = text("<failure message=\"{}\">{}</failure>", finding.result, xml(trial.remark));
      if (finding.result == "-") inner = text("<skipped message=\"not run: {}\"/>", xml(trial.remark));
      out += text("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", suite, finding.check, inner);
    }
    out += "  </testsuite>\n";
  }
  return out + "</testsuites>\n";
}

}  // namespace hive
