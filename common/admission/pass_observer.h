// Is told of a scheduler's passes while it lives, so that they can be timed from outside: the
// scheduler reads no clock.
#pragma once

namespace kferry::admission {

struct Catalog;

class PassObserver {
 public:
  // Of the scheduler that has this catalog. One observer for each, on the scheduler's thread.
  explicit PassObserver(const Catalog& catalog);
  virtual ~PassObserver();
  PassObserver(const PassObserver&) = delete;
  PassObserver& operator=(const PassObserver&) = delete;

  // Null if there is none.
  static PassObserver* of(const Catalog& catalog);

  virtual void pass_begins() = 0;
  // Only if the pass has tried some Workload.
  virtual void pass_ends(bool admitted_some) = 0;

 private:
  const Catalog* observed_;
};

}  // namespace kferry::admission
