# Devices and admission fair sharing, in kferry and Kueue alike. An admission counts as half of what
# it takes, and next to nothing is forgotten during a test.
resources:
  deviceClassMappings:
    - {name: example.com/gpus, deviceClassNames: [large.example.com, small.example.com]}
    - {name: example.com/links, deviceClassNames: [link.example.com]}
admissionFairSharing: {usageHalfLifeTime: 1000h, usageSamplingInterval: 1000h}
