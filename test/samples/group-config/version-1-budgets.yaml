# The keys that limit and ask for replacement.
version: 1
rules:
  - match: {name: "*"}
    options:
      consolidate: true
      max-node-age: 2160h
    budgets:
      - nodes: 10%
      - nodes: 2
        reasons: [Empty, Unready, Drifted]
      - nodes: "1"
        reasons: [Underutilized]
        schedule: "@daily"
        duration: 1h30m
      - nodes: "0"
        reasons: [Consolidated, Expired, Retired]
        schedule: 0 9 * * mon-fri
        duration: 8h
        timeZone: Europe/Berlin
  - match: {name: old-*}
    retire: true
