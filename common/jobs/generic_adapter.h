// The adapter for custom kinds, which does what a KindDescription says.
#pragma once

#include "common/jobs/job.h"
#include "common/jobs/pod_set_paths.h"

namespace kferry::jobs {

struct CustomKind {
  explicit CustomKind(KindDescription its_description) : description(std::move(its_description)) {}
  CustomKind(const CustomKind&) = delete;
  CustomKind& operator=(const CustomKind&) = delete;

  const KindDescription description;
  const std::string framework = description.framework();
  // Points into the description.
  const Kind kind{description.group, description.version, description.name, description.plural};
};

class GenericAdapter : public Adapter {
 public:
  explicit GenericAdapter(const CustomKind& custom);

  void hold(Json& object, Destination destination) const override;
  std::string_view suspend_path() const override { return description_.suspend; }
  Json editable_fields(const Job& job) const override;
  Result<Action> start(const Job& job, std::span<const Placement> placements) const override;
  std::optional<Action> start_elsewhere(const Job& job) const override;
  std::optional<Action> stop(const Job& job, const Workload* workload,
                             const StopCause& cause) const override;
  Json copy_spec(const Job& job, std::span<const PodSet> offered) const override;
  void constrain(const Job& job, Json& object,
                 std::span<const Placement> placements) const override;
  Result<Json> stand_in(const Job& job) const override;

 protected:
  void read(const Json& object, Job& job) const override;
  // The patch from the job's spec to that of `object`.
  static Action change_to(const Job& job, const Json& object, std::string_view intent);

  // A kind that keeps its pod templates, or what is added to them, some other way overrides these.
  virtual PodSetPaths find_pod_sets(const Job& job, const Json& object) const;
  virtual Result<void> place(Json& object, std::span<const PodSetPath> paths,
                             std::span<const Placement> placements) const;
  virtual bool is_placed(const Job& job, const Json& object) const;
  virtual void unplace(const Job& job, Json& object, const Workload* workload) const;

 private:
  Json::Array templates(const Job& job) const override;
  Result<void> read_pod_sets(const Json& object, Job& job) const;
  std::optional<Outcome> outcome_of(const Json& object) const;

  const KindDescription& description_;
};

std::unique_ptr<Adapter> make_train_job_adapter(const CustomKind& custom);
std::unique_ptr<Adapter> make_spark_adapter(const CustomKind& custom);
std::unique_ptr<Adapter> make_app_wrapper_adapter(const CustomKind& custom);
std::unique_ptr<Adapter> make_leader_worker_set_adapter(const CustomKind& custom);

// The runtime that a TrainJob names. A ClusterTrainingRuntime has no namespace.
Key runtime_of(const Job& job);
inline constexpr Kind kTrainingRuntime{"trainer.kubeflow.org", "v1alpha1", "TrainingRuntime",
                                       "trainingruntimes"};
inline constexpr Kind kClusterTrainingRuntime{"trainer.kubeflow.org", "v1alpha1",
                                              "ClusterTrainingRuntime", "clustertrainingruntimes"};

}  // namespace kferry::jobs
