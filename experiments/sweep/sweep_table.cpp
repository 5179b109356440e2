#include "experiments/sweep/sweep_table.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "experiments/results/counters.hpp"
#include "experiments/results/json.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

Json to_json(const Value& value) {
  return std::visit(
      []<class T>(const T& typed) -> Json {
        if constexpr (std::is_same_v<T, Value::List>) {
          Json items = Json::array();
          for (const Value& item : typed) items.push_back(to_json(item));
          return items;
        } else {
          return typed;
        }
      },
      value.data);
}

Json parameters_json(const SweepPlan& plan, std::size_t point) {
  Json json = Json::object();
  const Value::List values = plan.values(point);
  for (std::size_t i = 0; i < values.size(); ++i) json[plan.keys()[i]] = to_json(values[i]);
  return json;
}

Json summary_of(const Answer& answer) {
  if (answer.kind == Answer::Kind::kSimulated) return Json::parse(answer.text);
  if (answer.kind == Answer::Kind::kInterrupted) return {{"status", "interrupted"}};
  const Json finding{{"severity", "error"}, {"kind", "failed"}, {"message", answer.text}};
  return {{"status", "failed"}, {"findings", Json::array({finding})}};
}

// Of the first finding of that severity.
std::string finding_field(const Json& summary, std::string_view severity, const char* field) {
  for (const Json& finding : summary.value("findings", Json::array())) {
    if (finding.at("severity") == severity) return finding.at(field);
  }
  return "";
}

template <class T>
bool all_hold(const Value::List& values) {
  return std::ranges::all_of(
      values, [](const Value& value) { return std::holds_alternative<T>(value.data); });
}

// NaN for a word such as "unlimited".
template <class T>
double as_number(const Value& value) {
  try {
    return static_cast<double>(to_cell(ValueType<T>::read(value)));
  } catch (const InputError&) {
    return NAN;
  }
}

// A quantity has a column as it was written, and another as a number.
void add_parameter(Table& table, const std::string& key, const std::string& type,
                   const Value::List& values) {
  const Columns columns(table, values);
  const std::string help = "The swept parameter " + key;
  const bool quantity = type == ValueType<Bytes>::name();  // the one that may be a bare number
  if (!quantity && all_hold<std::int64_t>(values)) {
    columns.add(key, "1", help, ValueType<std::int64_t>::read);
  } else if (type == ValueType<double>::name()) {
    columns.add(key, "1", help, as_number<double>);
  } else {
    columns.add(key, "text", help, bare_text);
  }
  if (quantity) columns.add(key + "_bytes", "B", help, as_number<Bytes>);
  if (type == ValueType<Time>::name()) columns.add(key + "_us", "us", help, as_number<Time>);
  if (type == ValueType<Rate>::name()) columns.add(key + "_Gbps", "Gb/s", help, as_number<Rate>);
}

// Without their pointers.
std::vector<Figure> figures_of_job(const std::map<std::string, JobFigure>& of_its_kind) {
  std::vector<Figure> figures{
      {"time_us", "", "us", "The job's simulated time"},
      {"alpha_beta_us", "", "us", "The job's time by the α-β formula"},
      {"lower_bound_us", "", "us", "A time that no run of the job can beat"},
      {"ratio", "", "1", "time_us over alpha_beta_us"},
      {"algbw_GBps", "", "GB/s", "The job's size over its time", true},
      {"busbw_GBps", "", "GB/s", "The job's bus bandwidth", true}};
  for (const auto& [name, figure] : of_its_kind) {
    figures.push_back({name, "", figure.unit, figure.description, figure.more_is_better});
  }
  return figures;
}

std::vector<Figure> network_figures() {
  std::vector<Figure> figures{
      {"flows", "/flows/count", "1", "Flows that started"},
      {"flows_finished", "/flows/finished", "1", "Flows that finished", true},
      {"mean_fct_us", "/flows/mean_fct_us", "us", "Mean flow completion time"},
      {"p99_fct_us", "/flows/p99_fct_us", "us", "99th percentile of flow completion times"},
      {"max_fct_us", "/flows/max_fct_us", "us", "Longest flow completion time"}};
  for (const CounterField& counter : counter_fields()) {
    figures.push_back({std::string(counter.name), fmt::format("/counters/{}", counter.name),
                       std::string(counter.unit), std::string(counter.description)});
  }
  figures.push_back({"cost_usd", "/cost_usd", "USD", "The fabric's price"});
  return figures;
}

std::string warning_kinds(const Json& summary) {
  std::set<std::string> kinds;
  for (const Json& finding : summary.value("findings", Json::array())) {
    if (finding.at("severity") == "warning") kinds.insert(finding.at("kind").get<std::string>());
  }
  return joined(kinds, " ");
}

}  // namespace

std::vector<Figure> sweep_figures(const Survey& survey) {
  const std::vector<Figure> of_network = network_figures();
  std::vector<Figure> figures{
      {"completion_time_us", "/completion_time_us", "us", "When the run ended"}};
  for (std::size_t job = 0; job < survey.jobs.size(); ++job) {
    for (Figure& figure : figures_of_job(survey.jobs[job])) {
      const bool taken = survey.types.contains(figure.name) ||
                         std::ranges::count(of_network, figure.name, &Figure::name) > 0;
      figure.pointer = fmt::format("/jobs/{}/{}", job, figure.name);
      if (survey.jobs.size() > 1 || taken) figure.name = fmt::format("job.{}.{}", job, figure.name);
      figures.push_back(figure);
    }
  }
  figures.insert(figures.end(), of_network.begin(), of_network.end());
  return figures;
}

Table SweepResults::table() const {
  std::vector<std::int64_t> points(plan.size());
  std::iota(points.begin(), points.end(), 0);
  Table table;
  Columns(table, points).add("point", "1", "The point's number", std::identity());
  std::vector<Value::List> parameters(plan.keys().size());
  for (const std::int64_t point : points) {
    const Value::List values = plan.values(point);
    for (std::size_t i = 0; i < values.size(); ++i) parameters[i].push_back(values[i]);
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto type = survey.types.find(plan.keys()[i]);
    add_parameter(table, plan.keys()[i], type == survey.types.end() ? "" : type->second,
                  parameters[i]);
  }

  std::vector<Json> summaries;
  summaries.reserve(answers.size());
  for (const Answer& answer : answers) summaries.push_back(summary_of(answer));
  const Columns columns(table, summaries);
  columns.add("status", "text", "How the run ended",
              [](const Json& summary) { return summary.value("status", ""); });
  for (const Figure& figure : sweep_figures(survey)) {
    const Json::json_pointer pointer(figure.pointer);
    columns.add(figure.name, figure.unit, figure.description, [&](const Json& summary) -> double {
      const bool given = summary.contains(pointer) && summary.at(pointer).is_number();
      return given ? summary.at(pointer).get<double>() : NAN;
    });
  }
  columns
      .add("main_cause", "text", "The first cause of a gap to the α-β time",
           [](const Json& summary) { return finding_field(summary, "cause", "kind"); })
      .add("warnings", "text", "The kinds of its warnings", warning_kinds)
      .add("problem", "text", "Why the run did not finish",
           [](const Json& summary) { return finding_field(summary, "error", "message"); })
      .add("fingerprint", "text", "A hash of every completion time and counter",
           [](const Json& summary) { return summary.value("fingerprint", ""); });
  if (!traces.empty()) {
    Columns(table, traces)
        .add("trace", "text", "The point's own file, from the sweep's folder", std::identity());
  }
  return table;
}

std::string SweepResults::json(const std::string& folder, const Ranking& best) const {
  Json json{{"output", folder},
            {"points", Json::array()},
            {"figure", best.figure.name},
            {"best", Json::array()}};
  for (std::size_t point = 0; point < plan.size(); ++point) {
    Json summary = summary_of(answers[point]);
    if (!traces.empty() && !traces[point].empty()) summary["output"] = folder + "/" + traces[point];
    json["points"].push_back({{"parameters", parameters_json(plan, point)}, {"summary", summary}});
  }
  for (const Contender& contender : best.contenders) {
    Json parameters = parameters_json(plan, contender.point);
    parameters.erase("seed");
    json["best"].push_back({{"parameters", parameters},
                            {"seeds", contender.seeds},
                            {"mean", contender.figure.value},
                            {"margin_95", contender.figure.margin}});
  }
  return json_text(json);
}

}  // namespace fabricsim
