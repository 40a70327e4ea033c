#include "common/workload/provisioning.h"

#include "common/api/names.h"
#include "common/jobs/group.h"
#include "common/jobs/pod_template.h"

namespace kferry::workload {
namespace {

constexpr std::string_view kConsumes = "autoscaling.x-k8s.io/consume-provisioning-request";

// Pod sets that the autoscaler is told of as one.
struct PodsToProvision {
  std::vector<std::string> pod_sets;
  Json pod;
  int64_t count = 0;
};

std::string cut_to_fit(std::string name) {
  constexpr size_t kLongest = 247;
  if (name.size() <= kLongest) return name;
  const std::string hash = sha1_hex(name).substr(0, 5);
  name.resize(name[kLongest - 1] == '.' ? kLongest - 1 : kLongest);
  return name + "-" + hash;
}

// A PodTemplate must be whole, where a job may leave volumes and images to its controller.
void make_valid(Json& container, std::span<const std::string> volumes) {
  if (container["image"].empty()) container.edit("image") = "unknown";
  for (const char* list : {"volumeMounts", "volumeDevices"}) {
    if (container[list].empty()) continue;
    std::erase_if(container.edit(list).edit_items(), [&](const Json& each) {
      return std::ranges::count(volumes, each["name"].str()) == 0;
    });
  }
}

// Makes the template what its Pods will be. Returns whether they ask for a managed resource.
bool complete_template(Json& pod, const PodSetAssignment& assignment,
                       const ProvisioningConfig& config, const scheduler::Listers& listers) {
  jobs::Placement placement;
  for (const auto& [resource, name] : assignment.flavors) {
    const ResourceFlavor* flavor = listers.flavors.named(name);
    if (flavor == nullptr) continue;
    placement.node_selector.insert(flavor->node_labels.begin(), flavor->node_labels.end());
    std::ranges::copy(flavor->tolerations.items(), std::back_inserter(placement.tolerations));
  }
  jobs::add_node_constraints(pod, placement);
  const std::vector<std::string> volumes = pod.at("spec.volumes").strings_under("name");
  bool is_managed = config.managed_resources.empty();
  for (const char* list : {"spec.containers", "spec.initContainers"}) {
    if (pod.at(list).empty()) continue;
    for (Json& container : pod.edit_at(list).edit_items()) {
      make_valid(container, volumes);
      Json requests = container.at("resources.limits");
      for (const auto& [name, amount] : container.at("resources.requests").members())
        requests.edit(name) = amount;
      for (const std::string& name : config.managed_resources)
        is_managed = is_managed || !requests[name].is_null();
      if (!requests.empty()) container.edit_at("resources.requests") = std::move(requests);
    }
  }
  return is_managed;
}

std::vector<PodsToProvision> pods_to_provision(const Draft& draft, const ProvisioningConfig& config,
                                               const scheduler::Listers& listers) {
  std::vector<PodsToProvision> all;
  const Json spec = draft.seen.spec.document();
  for (const Json& pod_set : spec["podSets"].items()) {
    const PodSetAssignment* assignment =
        draft.status.admission->find(pod_set["name"].str_or("main"));
    Json pod = pod_set["template"];
    if (assignment == nullptr || assignment->count == 0 ||
        !complete_template(pod, *assignment, config, listers))
      continue;
    auto same = std::ranges::find_if(all, [&](const PodsToProvision& other) {
      if (config.merge == PodSetMerge::IdenticalPodTemplates) return other.pod == pod;
      return config.merge != PodSetMerge::Never &&
             jobs::role_of(other.pod["spec"]) == jobs::role_of(pod["spec"]);
    });
    if (same == all.end()) same = all.insert(same, {.pod = std::move(pod)});
    same->pod_sets.push_back(assignment->name);
    same->count += assignment->count;
  }
  return all;
}

const ProvisioningObject* object_named(std::span<const ProvisioningObject* const> all,
                                       std::string_view name) {
  const auto found = std::ranges::find(
      all, name, [](auto* each) -> std::string_view { return each->meta.key.name; });
  return found != all.end() ? *found : nullptr;
}

void retry_or_reject(Draft& draft, CheckState& check, const ProvisioningConfig& config,
                     std::string_view after, const std::string& message) {
  const int64_t attempt = check.retry_count + 1;
  if (attempt > config.retries) {
    check.set(CheckState::State::Rejected, message, draft.now);
    return;
  }
  check.set(CheckState::State::Retry, fmt::format("Retrying after {}: {}", after, message),
            draft.now);
  check.requeue_after_seconds = backoff(config.backoff_base, config.backoff_max, attempt) / 1s;
}

// One check, during one reconcile.
class ProvisioningCheck {
 public:
  ProvisioningCheck(Draft& draft, CheckState& check, const Provisioning& seen,
                    const ProvisioningConfig& config, std::vector<PodsToProvision> pods)
      : draft_(draft), check_(check), seen_(seen), config_(config), pods_(std::move(pods)) {}

  // Adds the names of the objects that are to stay, and to the plan those that are missing.
  void reconcile(std::set<std::string>& wanted, Plan& plan) {
    const ProvisioningObject* request = object_named(seen_.requests, name_);
    if (request != nullptr && !is_current(*request)) return;
    wanted.insert(name_);
    for (const PodsToProvision& each : pods_) {
      const ProvisioningObject* stored = object_named(seen_.templates, template_name(each));
      if (stored == nullptr || is_current(*stored)) wanted.insert(template_name(each));
    }
    if (request != nullptr) {
      follow(*request);
    } else if (!seen_.refusal.empty()) {
      retry_or_reject(draft_, check_, config_, "failure", seen_.refusal);
    } else if (plan.actions.empty()) {
      plan = create_next();
    }
  }

 private:
  std::string template_name(const PodsToProvision& pods) const {
    return cut_to_fit(fmt::format("ppt-{}-{}", name_, pods.pod_sets.front()));
  }

  Json request_spec() const {
    StringMap parameters = config_.parameters;
    for (const auto& [key, value] : draft_.seen.meta.annotations) {
      if (key.starts_with(annotation::kProvisioningPrefix))
        parameters[key.substr(annotation::kProvisioningPrefix.size())] = value;
    }
    Json spec = Json::object({{"provisioningClassName", config_.class_name}});
    spec.set_nonempty("parameters", Json::of(parameters));
    for (const PodsToProvision& each : pods_) {
      Json pod_set = Json::object({{"count", each.count}});
      pod_set.edit_at("podTemplateRef.name") = template_name(each);
      spec.edit("podSets").push(std::move(pod_set));
    }
    return spec;
  }

  // An eviction does not change the name, and may be followed by a reservation at once.
  std::string digest() const {
    std::string text = request_spec().dump();
    for (const PodsToProvision& each : pods_) text += each.pod.dump();
    for (const EvictionCount& each : draft_.status.evictions)
      text += fmt::format(" {}", each.count);
    return sha1_hex(text);
  }

  // Kueue's have no digest.
  bool is_current(const ProvisioningObject& object) const {
    const std::string_view stored = object.meta.annotation(annotation::kProvisionedFor);
    return !object.meta.deleting && (stored.empty() || stored == digest());
  }

  Json new_owned(const Kind& kind, const std::string& name) const {
    Json object = new_object(kind, {draft_.seen.meta.key.ns, name});
    Json owner = controller_reference(kinds::kWorkload, draft_.seen.meta);
    owner.erase("blockOwnerDeletion");
    object.edit_at("metadata.ownerReferences").push(std::move(owner));
    object.edit_at("metadata.labels").edit(label::kManaged) = "true";
    object.edit_at("metadata.annotations").edit(annotation::kProvisionedFor) = digest();
    return object;
  }

  Plan create_next() const {
    Plan plan;
    for (const PodsToProvision& each : pods_) {
      if (const ProvisioningObject* stored = object_named(seen_.templates, template_name(each))) {
        if (!is_current(*stored)) return {};
        continue;
      }
      Json object = new_owned(kinds::kPodTemplate, template_name(each));
      object.edit("template") = each.pod;
      plan.actions.push_back(
          create(kinds::kPodTemplate, std::move(object), "create the pod template"));
    }
    if (!plan.actions.empty()) return plan;
    Json request = new_owned(kinds::kProvisioningRequest, name_);
    request.edit("spec") = request_spec();
    return {
        .actions = {create(kinds::kProvisioningRequest, std::move(request), "request nodes")},
        .events = {event(kinds::kWorkload, draft_.seen.meta, Event::Type::Normal,
                         "ProvisioningRequestCreated", "Created ProvisioningRequest " + name_)}};
  }

  void follow(const ProvisioningObject& request) {
    const Conditions& conditions = request.conditions;
    const Condition* provisioned = conditions.find("Provisioned");
    if (const Condition* failed = conditions.if_true("Failed")) {
      retry_or_reject(draft_, check_, config_, "failure", failed->message);
    } else if (const Condition* revoked = conditions.if_true("CapacityRevoked")) {
      check_.set(CheckState::State::Rejected, revoked->message, draft_.now);
    } else if (const Condition* expired = conditions.if_true("BookingExpired")) {
      retry_or_reject(draft_, check_, config_, "booking expired", expired->message);
    } else if (provisioned != nullptr && provisioned->status) {
      check_.set(CheckState::State::Ready, provisioned->message, draft_.now);
      check_.pod_set_updates = updates_for(request);
    } else if (provisioned != nullptr && conditions.is_true("Accepted")) {
      check_.set(CheckState::State::Pending, provisioned->message, draft_.now);
    }
  }

  Json updates_for(const ProvisioningObject& request) const {
    Json update;
    update.edit("annotations").edit(kConsumes) = name_;
    update.edit("annotations").edit("autoscaling.x-k8s.io/provisioning-class-name") =
        config_.class_name;
    for (const auto& [key, detail] : config_.node_selector_details) {
      if (request.details.contains(detail))
        update.edit("nodeSelector").edit(key) = request.details.at(detail);
    }
    Json all;
    for (const PodsToProvision& each : pods_) {
      for (const std::string& pod_set : each.pod_sets) {
        update.edit("name") = pod_set;
        all.push(update);
      }
    }
    return all;
  }

  Draft& draft_;
  CheckState& check_;
  const Provisioning& seen_;
  const ProvisioningConfig& config_;
  const std::vector<PodsToProvision> pods_;
  const std::string name_ = cut_to_fit(
      fmt::format("{}-{}-{}", draft_.seen.meta.key.name, check_.name, check_.retry_count + 1));
};

// For a check that is Ready. Whatever becomes of its config, the nodes are the job's by now.
void watch_provisioned(Draft& draft, CheckState& check, const ProvisioningConfig& config,
                       const ProvisioningObject* request) {
  if (draft.status.admitted()) check.retry_count = 0;
  if (request == nullptr) return;
  if (const Condition* revoked = request->conditions.if_true("CapacityRevoked")) {
    check.set(CheckState::State::Rejected, revoked->message, draft.now);
  } else if (const Condition* failed = request->conditions.if_true("Failed")) {
    retry_or_reject(draft, check, config, "failure", failed->message);
  } else if (const Condition* expired = request->conditions.if_true("BookingExpired");
             expired != nullptr && !draft.status.admitted()) {
    retry_or_reject(draft, check, config, "booking expired", expired->message);
  }
}

}  // namespace

Plan provision(Draft& draft, const Provisioning& seen, const scheduler::Listers& listers) {
  WorkloadStatus& status = draft.status;
  const bool needs_nodes = status.reserved() && !status.evicted() && !draft.seen.meta.deleting;
  const bool is_gated =
      draft.seen.is_copy() && draft.seen.meta.annotations.contains(annotation::kProvisioningGated);
  bool is_blocked = false;
  bool is_provisioned = false;
  std::set<std::string> wanted;
  Plan plan;
  for (CheckState& check : status.checks) {
    const AdmissionCheck* object = listers.checks.named(check.name);
    if (!needs_nodes || !seen.find_config || (object != nullptr && !object->is_provisioning()))
      continue;
    const ProvisioningConfig* config =
        object != nullptr ? seen.find_config(object->provisioning_config) : nullptr;
    if (check.state == CheckState::State::Ready) {
      const std::string name = check.pod_set_updates.item(0)["annotations"][kConsumes].str();
      if (name.empty()) continue;
      watch_provisioned(draft, check, config != nullptr ? *config : ProvisioningConfig(),
                        object_named(seen.requests, *wanted.insert(name).first));
      is_provisioned = true;
      continue;
    }
    if (object == nullptr || check.state != CheckState::State::Pending) continue;
    if (config == nullptr) {
      check.set(CheckState::State::Pending, "the check is not active", draft.now);
    } else if (auto pods = pods_to_provision(draft, *config, listers); pods.empty()) {
      check.set(CheckState::State::Ready, "the provisioning request is not needed", draft.now);
    } else if (is_gated) {
      is_blocked = true;
    } else {
      ProvisioningCheck(draft, check, seen, *config, std::move(pods)).reconcile(wanted, plan);
    }
  }
  if (is_blocked) {
    status.conditions.set(condition::kBlockedOnProvisioningGate, true, "ProvisioningGated",
                          "It needs new nodes, and waits for its turn to request them", draft.now,
                          0);
  } else {
    status.conditions.remove(condition::kBlockedOnProvisioningGate);
  }
  Plan removals;
  const auto remove_unwanted = [&](const Kind& kind,
                                   std::span<const ProvisioningObject* const> all) {
    for (const ProvisioningObject* each : all) {
      if (!each->meta.deleting && !wanted.contains(each->meta.key.name))
        removals.actions.push_back(remove(kind, each->meta, {}, "withdraw the request for nodes"));
    }
  };
  // The nodes are needed until the job has stopped.
  if (status.reserved() && status.evicted()) return {};
  remove_unwanted(kinds::kProvisioningRequest, seen.requests);
  if (!is_provisioned) remove_unwanted(kinds::kPodTemplate, seen.templates);
  return removals.actions.empty() ? plan : removals;
}

}  // namespace kferry::workload
