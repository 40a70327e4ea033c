// What the plugin prints for people.
#pragma once

#include "manager/kubectl/output/layout.h"
#include "manager/report/explanation.h"
#include "manager/report/job_view.h"
#include "manager/report/status_report.h"
#include "manager/report/waiting.h"

namespace kferry::kubectl {

// In job_table.cpp.
Tone tone_of_phase(std::string_view name);

struct JobColumns {
  bool namespaces = false;
  bool wide = false;

  Row header() const;
  Row row(const report::JobView& job, WallTime now) const;
};

// In status_table.cpp.
enum class QuotaDetail { FullestResource, AllResources };

std::string render(const report::StatusReport& report, const Style& style, QuotaDetail detail,
                   WallTime now);

// In pod_table.cpp.
struct PlacedPod {
  std::string cluster;
  Document pod;

  // The most telling word: why a container waits or has failed, or else the phase.
  Cell state() const;
  std::string ready() const;  // Such as 1/2.
  int64_t restarts() const;
};

WallTime time_of_event(const Document& event);

std::string render(std::span<const PlacedPod> pods, std::vector<Document> events,
                   const Style& style, bool wide, WallTime now);

// In explanation_text.cpp.
std::string render(const report::Explanation& it, const Style& style, WallTime now);

}  // namespace kferry::kubectl
