#include "manager/kubectl/commands/completion.h"

#include <algorithm>
#include <set>

#include "common/api/queues.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

// What has been typed before the last word.
struct Line {
  Options options;
  std::vector<Flag> flags = kGlobalFlags;
  const Command* command = nullptr;
  // The flag whose value comes next.
  const Flag* open_flag = nullptr;

  const Flag* flag_named(std::string_view word) const {
    const auto found = std::ranges::find_if(
        flags, [&](const Flag& each) { return word == each.name || word == each.letter; });
    return found != flags.end() && !word.empty() ? &*found : nullptr;
  }

  void read(const std::string& word) {
    const size_t equals = word.find('=');
    if (open_flag != nullptr) {
      const auto& target = std::exchange(open_flag, nullptr)->target;
      if (const auto* text = std::get_if<std::string Options::*>(&target)) options.** text = word;
    } else if (const Flag* flag = flag_named(word.substr(0, equals));
               flag != nullptr && flag->takes_word()) {
      open_flag = flag;
      if (equals != std::string::npos) read(word.substr(equals + 1));
    } else if (command == nullptr) {
      const auto found = std::ranges::find(kCommands, word, &Command::name);
      if (found == kCommands.end()) return;
      command = &*found;
      flags.insert(flags.end(), command->flags.begin(), command->flags.end());
    }
  }
};

std::vector<std::string> names_on_hub(Session& session, Completes what) {
  std::vector<std::string> names;
  if (what == Completes::Jobs) {
    for (const Workload& each : session.hub.list_or_none<Workload>({&kinds::kWorkload, session.ns}))
      names.push_back(report::job_name(each));
    return names;
  }
  const Kind* kind = &kinds::kNamespace;
  if (what == Completes::Workers) kind = &kinds::kMultiKueueCluster;
  if (what == Completes::Configs) kind = &kinds::kMultiKueueConfig;
  for (const Named& each : session.hub.list_or_none<Named>({kind}))
    names.push_back(each.meta.key.name);
  return names;
}

}  // namespace

std::string complete(std::vector<std::string> words, const Lookup& look_up) {
  if (words.empty()) words.emplace_back();
  std::string typed = std::move(words.back());
  words.pop_back();
  Line line;
  for (const std::string& word : words) line.read(word);
  const Flag* flag = line.open_flag;
  if (const size_t equals = typed.find('=');
      flag == nullptr && typed.starts_with('-') && equals != std::string::npos) {
    flag = line.flag_named(typed.substr(0, equals));
    if (flag != nullptr) typed.erase(0, equals + 1);
  }
  std::vector<std::string> candidates;
  if (flag != nullptr) {
    if (flag->completes == Completes::Files) return ":0\n";
    candidates = flag->completes == Completes::Nothing ? flag->choices
                                                       : look_up(flag->completes, line.options);
  } else if (typed.starts_with('-')) {
    for (const Flag& each : line.flags)
      candidates.push_back(fmt::format("{}\t{}", each.name, each.help));
  } else if (line.command == nullptr) {
    for (const Command& each : kCommands)
      candidates.push_back(fmt::format("{}\t{}", each.name, each.help));
  } else if (line.command->completes != Completes::Nothing) {
    candidates = look_up(line.command->completes, line.options);
  }
  std::string answer;
  for (const std::string& each : candidates) {
    if (each.starts_with(typed)) answer += each + "\n";
  }
  return answer + ":4\n";
}

std::vector<std::string> look_up_names(Completes what, const Options& so_far) {
  Options options = so_far;
  options.request_timeout = "3s";
  std::vector<std::string> names;
  if (what == Completes::Contexts) {
    names = context_names(options);
  } else if (const auto session = Session::open(options)) {
    names = names_on_hub(**session, what);
  }
  // They end up on a command line.
  std::erase_if(names, [](const std::string& name) { return shell_word(name) != name; });
  const std::set<std::string> sorted(names.begin(), names.end());
  return {sorted.begin(), sorted.end()};
}

}  // namespace kferry::kubectl
