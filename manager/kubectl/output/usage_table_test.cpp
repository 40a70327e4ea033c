#include "manager/kubectl/output/usage_table.h"

#include <gtest/gtest.h>

namespace kferry::kubectl {
namespace {

Json usage_of_submitter(const std::string& name) {
  Json report = Json::parse_own(R"({"by":["submitter"],"rows":[{"resource":"cpu","unit":"hours",
      "succeeded":1200.5,"failed":0,"lost":2,"running":0,"total":1202.5}]})");
  report.edit("rows").edit_items()[0].edit("submitter") = name;
  return report;
}

TEST(UsageTable, AlignsNumbersOnTheRight) {
  EXPECT_EQ(usage_table(usage_of_submitter("ann"), {}),
            "SUBMITTER   RESOURCE   UNIT    SUCCEEDED   FAILED   LOST   RUNNING     TOTAL\n"
            "ann         cpu        hours     1200.50     0.00   2.00      0.00   1202.50\n");
}

TEST(UsageCsv, KeepsNamesText) {
  for (const auto& [name, cell] : {std::pair("ann", R"("ann")"),
                                   {R"x(=HYPERLINK("y"))x", R"x("'=HYPERLINK(""y"")")x"},
                                   {"@sum", R"("'@sum")"},
                                   {"-1", R"("'-1")"},
                                   {"007", R"("'007")"},
                                   {"1e5", R"("'1e5")"},
                                   {"sept2", R"("'sept2")"},
                                   {"a,b", R"("a,b")"}}) {
    EXPECT_EQ(usage_csv(usage_of_submitter(name)),
              "submitter,resource,unit,succeeded,failed,lost,running,total,cost\r\n" +
                  std::string(cell) +
                  R"(,"cpu","hours",1200.500000,0.000000,2.000000,0.000000,1202.500000,)"
                  "\r\n");
  }
}

}  // namespace
}  // namespace kferry::kubectl
