kueue:
  # Set to false on a cluster that has Kueue's own CRDs: only DispatchPolicy is installed then.
  enabled: true
