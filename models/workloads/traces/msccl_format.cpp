// MSCCL's XML: for each GPU, thread blocks of steps that send, receive, copy and reduce chunks.
#include <algorithm>
#include <map>

#include <fmt/core.h>
#include <pugixml.hpp>

#include "models/workloads/traces/trace_format.hpp"
#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

struct MscclStepType {
  std::string_view name;
  bool receives;
  bool sends;
};

constexpr MscclStepType kMscclStepTypes[] = {
    {"s", false, true},    {"r", true, false},   {"rcs", true, true},   {"rrs", true, true},
    {"rrc", true, false},  {"rrcs", true, true}, {"cpy", false, false}, {"re", false, false},
    {"nop", false, false}, {"ra", false, false}};

class MscclReader {
 public:
  MscclReader(const std::string& path, Bytes size)
      : file_(path), size_(size), trace_{.path = path, .detail = " at " + readable(size)} {}

  Schedule read() {
    const std::string_view text = file_.text();
    const auto parsed = xml_.load_buffer(std::to_address(text.begin()), text.size());
    if (!parsed)
      throw file_.error_at_offset(parsed.offset,
                                  fmt::format("this is not XML: {}", parsed.description()));
    const Element algo = xml_.child("algo");
    if (!algo)
      throw file_.error_at_offset(0, "this is not an MSCCL algorithm, as it has no <algo>");
    trace_.ranks = integer(algo, "ngpus", 1, kMostHosts);
    trace_.graphs.resize(trace_.ranks);
    read_chunk(algo);

    std::vector<bool> seen(trace_.ranks);
    for (const Element gpu : children(algo, "gpu")) {
      const auto rank = static_cast<RankId>(integer(gpu, "id", 0, trace_.ranks - 1));
      if (seen[rank]) throw error(gpu, "another has the same id");
      seen[rank] = true;
      read_gpu(gpu, rank);
    }
    if (const auto absent = std::find(seen.begin(), seen.end(), false); absent != seen.end()) {
      throw error(algo, fmt::format("it lacks <gpu> {}", absent - seen.begin()));
    }
    if (trace_.task_count == 0) throw error(algo, "it has no <step>");
    return std::move(trace_);
  }

 private:
  using Element = pugi::xml_node;

  struct StepOps {
    Element element;
    TaskId first;
    TaskId last;
  };

  InputError error(Element element, std::string_view cause) const {
    return file_.error_at_offset(element.offset_debug(),
                                 fmt::format("<{:.40}>: {}", element.name(), cause));
  }

  // Nothing else may be nested in `parent`.
  std::vector<Element> children(Element parent, std::string_view name) const {
    std::vector<Element> found;
    for (const Element child : parent.children()) {
      if (child.type() != pugi::node_element) continue;
      if (child.name() != name) {
        throw error(child, fmt::format("it cannot stand within <{}>", parent.name()));
      }
      found.push_back(child);
    }
    return found;
  }

  std::int64_t integer(Element element, const char* name, std::int64_t least,
                       std::int64_t most = kMostTasks) const {
    const pugi::xml_attribute attribute = element.attribute(name);
    if (!attribute) throw error(element, fmt::format("it lacks {}", name));
    const auto value = parse_number<std::int64_t>(attribute.value());
    if (value && *value >= least && *value <= most) return *value;
    throw error(element, fmt::format("{} must be a whole number from {} to {}, not '{:.40}'", name,
                                     least, most, attribute.value()));
  }

  void read_chunk(Element algo) {
    const std::int64_t chunks = integer(algo, "nchunksperloop", 1);
    chunk_ = Bytes(pieces(size_, Bytes(chunks)));
    trace_.note("bytes added to size, to make equal chunks", (chunk_ * chunks - size_).count());
    const Bytes most(algo.attribute("maxBytes").as_llong());
    if (size_ < Bytes(algo.attribute("minBytes").as_llong()) || (most > 0_B && size_ > most)) {
      trace_.note("limits of minBytes and maxBytes that size lies outside, ignored");
    }
    const std::string protocol = algo.attribute("proto").as_string("Simple");
    if (lower_case(protocol) != "simple") {
      protocol_note_ = fmt::format("sends made without the flag bytes of {:.10}", protocol);
    }
  }

  void read_gpu(Element gpu, RankId rank) {
    TaskGraph& own = trace_.graphs[rank];
    std::map<std::int64_t, std::vector<StepOps>> blocks;
    for (const Element block : children(gpu, "tb")) {
      const std::int64_t id = integer(block, "id", 0);
      if (blocks.contains(id)) throw error(block, "another has the same id");
      std::vector<StepOps>& steps = blocks[id];
      for (const Element step : children(block, "step")) {
        if (integer(step, "s", 0) != std::ssize(steps)) {
          throw error(step, fmt::format("s must be {}, as steps count from 0", steps.size()));
        }
        const StepOps ops = read_step(step, rank, fmt::format("tb {} step {}", id, steps.size()));
        if (!steps.empty()) own.require(ops.first, steps.back().last);
        steps.push_back(ops);
      }
    }
    for (const auto& [id, steps] : blocks) {
      for (const StepOps& step : steps) {
        const std::int64_t block = integer(step.element, "depid", -1);
        if (block < 0) continue;
        const std::int64_t index = integer(step.element, "deps", 0);
        if (!blocks.contains(block) || index >= std::ssize(blocks.at(block))) {
          throw error(step.element,
                      fmt::format("it depends on step {} of tb {}, which GPU {} lacks", index,
                                  block, rank));
        }
        own.require(step.first, blocks.at(block)[index].last);
      }
    }
  }

  StepOps read_step(Element step, RankId rank, const std::string& name) {
    if (step.first_child().type() == pugi::node_element) {
      throw error(step, "nothing can stand within it");
    }
    const std::string_view written = step.attribute("type").value();
    const auto* const type = std::ranges::find(kMscclStepTypes, written, &MscclStepType::name);
    if (type == std::end(kMscclStepTypes)) {
      throw error(step, fmt::format("'{:.40}' is no type of step", written));
    }
    const auto first = static_cast<TaskId>(trace_.graphs[rank].tasks.size());
    TaskId last = first;
    if (type->receives) add_transfer(step, rank, Task::Kind::kReceive, name);
    if (type->sends) last = add_transfer(step, rank, Task::Kind::kSend, name);
    if (!type->receives && !type->sends) trace_.add(rank, {.name = name});
    if (last != first) trace_.graphs[rank].require(last, first);
    return {step, first, last};
  }

  // A connection is a sender, a receiver and a channel, so the channel serves as the tag.
  TaskId add_transfer(Element step, RankId rank, Task::Kind kind, const std::string& name) {
    const bool sends = kind == Task::Kind::kSend;
    const char* const way = sends ? "send" : "recv";
    const std::int64_t peer = integer(step.parent(), way, -1, trace_.ranks - 1);
    if (peer < 0) throw error(step, fmt::format("its <tb> has no {} peer", way));
    if (sends && !protocol_note_.empty()) trace_.note(protocol_note_);
    const std::int64_t channel = integer(step.parent(), "chan", 0);
    const std::int64_t count = integer(step, "cnt", 0, kLargestTask.count() / chunk_.count());
    return trace_.add(rank, {.kind = kind,
                             .buffered = sends,
                             .peer = static_cast<RankId>(peer),
                             .channel = static_cast<std::uint32_t>(channel),
                             .tag = channel,
                             .size = chunk_ * count,
                             .name = name});
  }

  TextFile file_;
  pugi::xml_document xml_;
  Bytes size_;
  Schedule trace_;
  Bytes chunk_;
  std::string protocol_note_;
};

}  // namespace

class MscclFormat final : public TraceFormat {
 public:
  void declare(const Parameters& parameters) override {
    parameters.add("size", size_, "The buffer, as nccl-tests counts it", {1_B, kLargestTask});
  }

  Schedule read(const std::string& path, RanksOffered /*offered*/) const override {
    return MscclReader(path, size_).read();
  }

 private:
  Bytes size_ = 1_MiB;
};

template std::unique_ptr<TraceFormat> create<TraceFormat, MscclFormat>();

}  // namespace fabricsim
