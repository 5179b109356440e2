// Which engine runs an experiment. Counts decide, and never the clock or the cores, so that one
// file gives one result everywhere.
#pragma once

#include <string>

#include "experiments/findings/traffic_survey.hpp"

namespace fabricsim {

struct EngineChoice {
  Engine engine;
  bool automatic;             // the file left it open
  double packet_seconds;      // that packets would take on one core, with any reruns
  std::string needs_packets;  // what the flow engine cannot represent; empty if nothing

  // Whether a user would want to hear of it before the run starts.
  bool is_long() const;

  // "The flow engine will run. Packets would take about 3 hours on one core."
  std::string text() const;
};

// `in_place_of_auto` is for runs that must all have one engine. Throws a SettingError if the flow
// engine is asked for what it cannot represent.
EngineChoice choose_engine(const Setup& setup, const TrafficSurvey& traffic,
                           Engine in_place_of_auto);

// "about 40 s", "about 3 hours"
std::string rough_duration(double seconds);

}  // namespace fabricsim
